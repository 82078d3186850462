// Bad input gets an error that names its cause, and moves no byte.

#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

class Refusal : public testing::Test {
 public:
  void expect_refused(const Transfer& transfer, const char* words,
                      Code code = Code::invalid_argument) {
    const Status status = engine.submit(transfer).wait();
    EXPECT_THAT(status, FailsWith(code, words));
    EXPECT_FALSE(status.destination_unspecified());
    EXPECT_EQ(std::ranges::count(zeros, 0), zeros.size());
  }
  static void expect_throws(const std::function<void()>& call, const char* words,
                            Code code = Code::invalid_argument) {
    EXPECT_THAT(thrown_by(call), FailsWith(code, words));
  }

  Engine engine{host_options()};
  std::vector<float> ones = std::vector<float>(24, 1);
  std::vector<float> zeros = std::vector<float>(24, 0);
  View from = view(ones.data(), row_major(4, 6));
  View to = view(zeros.data(), row_major(4, 6));
};

TEST_F(Refusal, SidesThatDoNotMatch) {
  expect_refused({.from = from.permute({1, 0}), .to = to},
                 "`from` has the extents (6, 4), but `to` has the extents (4, 6)");
  expect_refused({.from = view(ones.data(), row_major(24)), .to = to}, "extents (24)");
  expect_refused({.from = from.subfield(0, 2), .to = to},
                 "field 0 of `from` has 2 bytes, but `to` takes 4");
  expect_refused({.from = from.fields({0, 0}), .to = to}, "`from` has 2 fields, but `to` has 1");
  expect_refused({.from = from}, "`to` is not set");
  expect_refused({.from = from, .to = constant(1.0F)}, "`to` is a constant");
}

TEST_F(Refusal, BadBases) {
  expect_refused({.from = view(static_cast<float*>(nullptr), row_major(4, 6)), .to = to},
                 "`from` has a null base");
  expect_refused({.from = from, .to = view(std::as_const(zeros).data(), row_major(4, 6))},
                 "const data");
  expect_refused({.from = view(ones.data(), row_major(4, 6), Memory{99}), .to = to}, "memory 99");
  expect_refused(
      {.from = view(ones.data(), Layout::strided(Box::of({4, 6}), 4, {-(1LL << 57), 4})), .to = to},
      "outside the address space");
}

TEST_F(Refusal, BadDomains) {
  expect_refused({.from = from, .to = to, .domain = Box{{1, 0}, {4, 6}}},
                 "reaches outside `to` in dimension 0");
  expect_refused({.from = from, .to = to, .domain = Box::of({4})}, "rank 1, but must have rank 2");
  expect_refused({.from = from, .to = to, .domain = Box{{0, 0}, {1, -1}}}, "negative extent");
  const View holed = View::of_pieces({to.crop({{0, 0}, {1, 6}}), to.crop({{2, 0}, {2, 6}})});
  expect_refused({.from = from, .to = holed}, "no piece of `to` holds the points [1, 2) x [0, 6)");
  const Domain around_the_hole(2, {0, 0, 1, 6, 3, 0, 1, 6});
  EXPECT_THAT(engine.copy({.from = from, .to = holed, .domain = around_the_hole}).wait(), IsOk());
  EXPECT_EQ(std::ranges::count(zeros, 1), 12);
}

TEST_F(Refusal, DestinationsThatOverlapThemselves) {
  expect_refused(
      {.from = from, .to = view(zeros.data(), Layout::strided(Box::of({4, 6}), 4, {20, 4}))},
      "`to` overlaps itself");
  expect_refused({.from = from.fields({0, 0}), .to = View::of_fields({to, to.flip(0)})},
                 "`to` overlaps itself");
}

TEST_F(Refusal, NumbersOfTheWrongKind) {
  expect_refused({.from = constant(1), .to = to}, "the constant is int32, but `to` holds float32");
  expect_refused({.from = constant(std::array<float, 2>{}), .to = to}, "the constant has 8 bytes");
  expect_refused({.from = from, .to = to, .with = sum<int>()}, "`to` holds float32");
  expect_refused({.from = from.as({}), .to = to.as({}), .with = sum<double>()}, "values of 8");
  EXPECT_THAT(engine.copy({.from = from, .to = to, .with = sum<float>()}).wait(),
              FailsWith(Code::invalid_argument, "Engine::reduce"));
  expect_throws([&] { from.at(from); }, "indices must be 32- or 64-bit integers");
  expect_throws([] { Reduction(Operator::bit_or, Scalar::float32); }, "float32 or");
}

TEST_F(Refusal, LateRangesPastTheCapacity) {
  int count = 5;
  const auto range = late({.count = view(&count, Shape())});
  expect_refused({.from = from, .to = to, .late = range},
                 "a count of 5 at offset 0, outside the capacity 4");
  count = -1;
  expect_refused({.from = from, .to = to, .late = range}, "a count of -1");
  expect_refused({.from = from, .to = to, .late = late({.count = from})},
                 "one 32- or 64-bit integer");
}

TEST_F(Refusal, BadLayouts) {
  constexpr Code kLimit = Code::limit_exceeded;
  expect_throws([] { Layout::strided(Box::of({3}), 4, {INT64_MAX}); }, "overflow", kLimit);
  expect_throws([] { Layout::strided(Box::of({3}), 4, {INT64_MIN}); }, "overflow", kLimit);
  expect_throws([] { Layout::dense(row_major(1LL << 40, 1LL << 40), 1); }, "overflows", kLimit);
  expect_throws([] { Layout::dense(row_major(Point::filled(17, 1)), 1); }, "rank 17", kLimit);
  expect_throws([] { Layout::dense(row_major(2).starting_at({INT64_MAX}), 1); }, "past 2^62",
                kLimit);
  expect_throws([] { Layout::dense(row_major(2), 0); }, "cannot be 0 bytes");
  expect_throws(
      [] {
        Layout::dense({Box::of({2, 2}), {1, 1}}, 4);
      },
      "each of the 2 dimensions once");
  expect_throws([] { Layout::strided(Box::of({2, 2}), 4, {4}); }, "rank 2 but the strides (4)");
  expect_throws([] { Layout::array_of_structs(row_major(2), {{6, 4}}, 8); }, "outside its record");
}

TEST_F(Refusal, BadViews) {
  expect_throws([&] { from.slice({0, 5}, {0, 6}); }, "reaches outside the view [0, 4) x [0, 6)");
  expect_throws([&] { from.slice({0, 4}); }, "rank 1, but the view has rank 2");
  expect_throws([&] { from.field(1); }, "no field 1");
  expect_throws([&] { from.remap(Box::of({5}), {{{1}, {1}}, {0, 0}}); }, "outside the view");
  expect_throws([&] { View::of_pieces({from, to}); }, "overlap");
  const Buffer buffer = engine.allocate<float>(Engine::host(), row_major(6));
  expect_throws([&] { buffer.view(Layout::dense(row_major(6), 4), 1); },
                "past a buffer of 24 bytes");
}

TEST_F(Refusal, WhatTheMachineLacks) {
  expect_throws([&] { engine.device(0); }, "no device 0", Code::unsupported);
  expect_throws([&] { engine.allocate<char>(Engine::host(), row_major(1LL << 59)); }, "",
                Code::out_of_memory);
  expect_throws([] { Engine({.cores = {1U << 20}}); }, "CPU 1048576");
  expect_throws([] { Engine({.plugins = std::vector<std::string>{"libnothing.so"}}); },
                "libnothing.so", Code::unsupported);
}

}  // namespace
}  // namespace ferry::test
