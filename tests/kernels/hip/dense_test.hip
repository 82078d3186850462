// The dense kernels against a byte-by-byte reference, through hand-made steps.

#include "kernels/hip/dense.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "tests/device/test_device.h"
#include "tests/kernels/hip/dense_cases.h"

namespace ferry::hip {
namespace {

using testing::Bytes;
using testing::check;
using testing::DenseCases;
using testing::DeviceBytes;

constexpr std::byte kUntouched{0xa5};

/// Offers what the dense kernels use, on the current device's default stream.
class PlainLauncher final : public Launcher {
 public:
  PlainLauncher(int device, bool over_link) : over_link_(over_link) {
    hipDeviceProp_t properties{};
    check(hipGetDeviceProperties(&properties, device));
    limits_ = {.shared_bytes_per_block = properties.sharedMemPerBlock};
  }

  hipStream_t stream() const override { return nullptr; }
  const DeviceLimits& limits() const override { return limits_; }
  bool crosses_link() const override { return over_link_; }
  const void* upload(std::span<const std::byte> bytes) override {
    return uploads.emplace_back(Bytes(bytes.begin(), bytes.end())).data();
  }
  void launched() override {
    check(hipGetLastError());
    ++launches;
  }

  const void* resident(const std::shared_ptr<const void>&, std::uint64_t,
                       const std::function<Bytes()>&) override {
    unused();
  }
  std::shared_ptr<const void> remembered(
      const std::shared_ptr<const void>&, std::uint64_t,
      const std::function<std::shared_ptr<const void>()>&) override {
    unused();
  }
  void* scratch(std::size_t) override { unused(); }
  BadCounter* bad_counter() override { unused(); }
  std::span<unsigned> locks() override { unused(); }

  std::vector<DeviceBytes> uploads;
  int launches = 0;

 private:
  [[noreturn]] static void unused() { throw Error(Code::unsupported, "not for dense kernels"); }

  DeviceLimits limits_;
  bool over_link_;
};

void move_plainly(std::span<const Axis> axes, std::int64_t element, const std::byte* from,
                  std::byte* to) {
  if (axes.empty()) {
    std::memcpy(to, from, element);
    return;
  }
  const Axis& axis = axes.back();
  for (std::int64_t i = 0; i < axis.extent; ++i) {
    move_plainly(axes.first(axes.size() - 1), element, from + i * axis.from, to + i * axis.to);
  }
}

std::string describe(std::span<const Nest> nests) {
  std::ostringstream text;
  for (const Nest& nest : nests) {
    text << "\n" << nest.element << " bytes from " << nest.from.offset << " to " << nest.to.offset;
    for (const Axis& axis : nest.axes) {
      text << ", " << axis.extent << " x (" << axis.from << ", " << axis.to << ")";
    }
  }
  return text.str();
}

/// Thresholds on either side of the shapes that these tests draw, and grids that must loop.
DenseTuning any_tuning(DenseCases& cases) {
  DenseTuning tuning;
  tuning.least_tiled_accesses = 0;
  if (cases.one_in(2)) return tuning;
  tuning.most_blocks = tuning.link_blocks = 1 + cases.below(3);
  if (cases.one_in(3)) tuning.most_32_bit_offset = 0;
  tuning.least_plain_granule = static_cast<int>(cases.one_of({1, 8, 32}));
  tuning.least_lined_run = cases.one_of({1, 2048});
  tuning.least_tile_bytes = cases.one_of({1 << 10, 5 << 10, 20 << 10});
  tuning.most_combed_granules = cases.one_of({0, 8, kDenseThreads});
  tuning.least_teeth = cases.one_of({1, 16, kDenseThreads});
  tuning.most_lookahead_pitch = cases.one_of({0, 1000});
  tuning.combs_per_multiprocessor = 1;
  tuning.comb_bytes = cases.one_of({1, 1 << 20});
  tuning.least_run_with_edges_first = cases.one_of({2 * kSectorBytes, 1800});
  tuning.largest_spliced_granule = static_cast<int>(cases.one_of({0, 2, 16}));
  tuning.steps_per_halo = cases.one_of({1, 4, 1000});
  tuning.least_line_records = cases.one_of({0, 1 << 20});
  tuning.good_turns = static_cast<int>(cases.one_of({0, 2}));
  return tuning;
}

enum class Source : std::uint8_t { device, constant };

/// Checks that `run` moves exactly the bytes of `nests`, in one launch and at most one upload.
template <class Run>
void expect_exact(DenseCases& cases, std::span<const Nest> nests, Source place, const Run& run) {
  const auto device = static_cast<int>(cases.below(testing::device_count()));
  check(hipSetDevice(device));

  Bytes source(cases.source_bytes());
  for (std::byte& byte : source) byte = static_cast<std::byte>(cases.below(256));
  Bytes expected(cases.destination_bytes() + cases.below(32), kUntouched);
  const DeviceBytes from(source);
  const DeviceBytes to(expected);
  for (const Nest& nest : nests) {
    move_plainly(nest.axes, nest.element, &source[nest.from.offset], &expected[nest.to.offset]);
  }

  std::byte* const bases[] = {place == Source::device ? from.data() : source.data(), to.data()};
  PlainLauncher launcher(device, cases.one_in(5));
  run(DenseLaunch{launcher, {.bases = bases}, any_tuning(cases)});
  check(hipDeviceSynchronize());

  const Bytes actual = to.read();
  const auto wrong = std::mismatch(actual.begin(), actual.end(), expected.begin()).first;
  EXPECT_TRUE(wrong == actual.end()) << "byte " << wrong - actual.begin() << describe(nests);
  EXPECT_EQ(launcher.launches, 1);
  EXPECT_LE(launcher.uploads.size(), 1U);
}

/// Runs `test(cases, bytes)` for each seed. `--gtest_repeat` with `--gtest_shuffle` draws more.
template <class Test>
void for_seeds(std::uint64_t count, const Test& test) {
  if (testing::device_count() == 0) GTEST_SKIP() << "no GPU";
  const std::uint64_t first =
      GTEST_FLAG_GET(shuffle) ? count * ::testing::UnitTest::GetInstance()->random_seed() : 0;
  for (std::uint64_t seed = first; seed < first + count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    DenseCases cases(seed);
    test(cases, 1 + cases.below(cases.one_of({300, 10'000, 100'000})));
  }
}

void expect_copied(DenseCases& cases, std::span<const Nest> nests) {
  expect_exact(cases, nests, Source::device,
               [&](const auto& launch) { copy_nests(launch, nests); });
}

TEST(DenseKernels, CopyPairs) {
  for_seeds(300, [](DenseCases& cases, std::int64_t bytes) {
    expect_copied(cases, std::vector{cases.copy(bytes, false)});
  });
}

TEST(DenseKernels, CopyBatchesOfPairs) {
  for_seeds(40, [](DenseCases& cases, std::int64_t bytes) {
    std::vector<Nest> nests(cases.one_of({2, 7, 60}));
    for (Nest& nest : nests) nest = cases.copy(cases.below(bytes) / 4, cases.one_in(2));
    expect_copied(cases, nests);
  });
}

TEST(DenseKernels, Transpose) {
  for_seeds(600, [](DenseCases& cases, std::int64_t bytes) {
    expect_copied(cases, std::vector{cases.copy(bytes, true)});
  });
}

TEST(DenseKernels, Fill) {
  for_seeds(200, [](DenseCases& cases, std::int64_t bytes) {
    std::vector<Nest> nests(cases.one_of({1, 1, 1, 1, 3, 40}));
    for (Nest& nest : nests) nest = cases.fill(bytes / std::ssize(nests));
    expect_exact(cases, nests, Source::constant,
                 [&](const auto& launch) { fill_rows(launch, nests); });
  });
}

TEST(DenseKernels, MoveTablesOfFields) {
  for_seeds(300, [](DenseCases& cases, std::int64_t bytes) {
    const Transpose table = cases.table(bytes, cases.one_in(2));
    expect_exact(cases, table.nests, Source::device,
                 [&](const auto& launch) { copy_transpose(launch, table); });
  });
}

TEST(DenseKernels, UnpackRecordsThatRunBackwardsAlongTheArraysFastestAxis) {
  for_seeds(20, [](DenseCases& cases, std::int64_t /*bytes*/) {
    const Transpose table = cases.backward_table();
    expect_exact(cases, table.nests, Source::device,
                 [&](const auto& launch) { copy_transpose(launch, table); });
  });
}

}  // namespace
}  // namespace ferry::hip
