#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "kernels/hip/kernels.h"
#include "tests/device/walk_case.h"

namespace ferry::testing {
namespace {

using Wide = __int128_t;
using Index = std::vector<Wide>;

Index read_index(const Lookup& lookup, const Bytes& bytes, std::int64_t offset, std::size_t count) {
  Index index;
  for (const std::byte* at = bytes.data() + lookup.index.offset + offset; index.size() < count;
       at += size_of(lookup.scalar)) {
    switch (lookup.scalar) {
      case Scalar::int32: index.push_back(detail::load<std::int32_t>(at)); break;
      case Scalar::uint32: index.push_back(detail::load<std::uint32_t>(at)); break;
      case Scalar::int64: index.push_back(detail::load<std::int64_t>(at)); break;
      default: index.push_back(detail::load<std::uint64_t>(at)); break;
    }
  }
  return index;
}

/// The first `wanted` entries of a list of ranges.
std::vector<Index> expand(const Lookup& lookup, const Ranges& ranges, const Bytes& bytes,
                          std::size_t wanted) {
  const std::size_t rank = lookup.target->rank;
  std::vector<Index> entries;
  for (std::int64_t number = 0; number < ranges.count; ++number) {
    const Index range = read_index(lookup, bytes, number * ranges.stride, 2 * rank);
    Index index(range.begin(), range.begin() + std::ssize(range) / 2);
    bool more = true;
    for (std::size_t d = 0; d < rank; ++d) more &= range[d] <= range[rank + d];
    while (more && entries.size() < wanted) {
      entries.push_back(index);
      std::size_t d = 0;
      for (; d < rank && ++index[d] > range[rank + d]; ++d) index[d] = range[d];
      more = d < rank;
    }
  }
  return entries;
}

std::optional<std::int64_t> offset_of(const Target& target, const Index& index) {
  for (const Patch& patch : target.patches) {
    std::int64_t offset = patch.corner.offset;
    std::size_t d = 0;
    for (; d < target.rank; ++d) {
      if (index[d] < patch.bounds.lo[d]) break;
      if (index[d] - patch.bounds.lo[d] >= patch.bounds.extents[d]) break;
      const auto along = static_cast<std::int64_t>(index[d] - patch.bounds.lo[d]);
      offset += along * patch.strides[d];
      if (const auto& blocks = patch.blocking; blocks && blocks->dimension == d) {
        const auto place = static_cast<double>(blocks->phase + blocks->step * along);
        offset +=
            blocks->jump * std::llround(std::floor(place / static_cast<double>(blocks->length)));
      }
    }
    if (d == target.rank) return offset;
  }
  return std::nullopt;
}

/// For each point, what its index adds to its offset.
std::vector<std::optional<std::int64_t>> look_up(const std::optional<Lookup>& lookup,
                                                 const Points& points, const Bytes& bytes) {
  std::vector<std::optional<std::int64_t>> offsets(points.count, 0);
  if (!lookup) return offsets;
  const std::optional<Ranges>& ranges = lookup->ranges;
  std::vector<Index> entries;
  if (ranges) entries = expand(*lookup, *ranges, bytes, ranges->first_entry + points.count);
  for (std::int64_t number = 0; number < points.count; ++number) {
    const std::int64_t place = walked(lookup->walk, points, number);
    if (!ranges) {
      offsets[number] =
          offset_of(*lookup->target, read_index(*lookup, bytes, place, lookup->target->rank));
    } else if (ranges->first_entry + place < std::ssize(entries)) {
      offsets[number] = offset_of(*lookup->target, entries[ranges->first_entry + place]);
    } else {
      offsets[number].reset();
    }
  }
  return offsets;
}

Indirect as_indirect(const Step& step) {
  if (const auto* pairs = std::get_if<Pairs>(&step.shape)) return {pairs->points, pairs->nests[0]};
  if (const auto* fill = std::get_if<Fill>(&step.shape)) return {fill->points, fill->nests[0]};
  if (const auto* transpose = std::get_if<Transpose>(&step.shape)) return {{}, transpose->nests[0]};
  return std::get<Indirect>(step.shape);
}

template <class T>
T combine(Operator op, T to, T from) {
  if (op == Operator::min) return from < to ? from : to;
  if (op == Operator::max) return from > to ? from : to;
  if constexpr (std::is_integral_v<T>) {
    const auto a = static_cast<std::uint64_t>(+to);
    const auto b = static_cast<std::uint64_t>(+from);
    const std::array results{a + b, a * b, a, a, a & b, a | b, a ^ b};
    return static_cast<T>(results[static_cast<std::size_t>(op)]);
  } else {
    return op == Operator::sum ? to + from : to * from;
  }
}

template <class T>
void set_arithmetic(TestReduction& reduction, ReductionTable& table, Operator op) {
  using Limits = std::numeric_limits<T>;
  constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  const std::array<T, 7> identities{static_cast<T>(-0.0), 1, kHighest, kLowest,
                                    static_cast<T>(-1),   0, 0};
  std::memcpy(table.identity.data(), &identities[static_cast<std::size_t>(op)], sizeof(T));
  reduction.apply = [op](std::byte* to, const std::byte* from) {
    const T value = combine(op, detail::load<T>(to), detail::load<T>(from));
    std::memcpy(to, &value, sizeof value);
  };
  if constexpr (std::is_floating_point_v<T>) {
    reduction.draw = [op](std::mt19937_64& random, std::byte* to, std::int64_t) {
      T value = static_cast<T>(random() % 64) - T{31.5};
      if (op == Operator::product) value = value < 0 ? -1 : 1;
      std::memcpy(to, &value, sizeof value);
    };
  }
}

/// Sums of -1 and 1, which stay small enough to be exact.
void set_short_sum(TestReduction& reduction, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const auto decode = [=](const std::byte* at) {
    const auto bits = detail::load<std::uint16_t>(at);
    const int exponent = (bits & 0x7fff) >> fraction_bits;
    const int digits = (bits & ((1 << fraction_bits) - 1)) | 1 << fraction_bits;
    const double size = exponent == 0 ? 0 : std::ldexp(digits, exponent - bias - fraction_bits);
    return bits >> 15 != 0 ? -size : size;
  };
  const auto encode = [=](std::byte* at, double value) {
    int exponent = 0;
    const auto digits =
        static_cast<int>(std::ldexp(std::frexp(std::abs(value), &exponent), fraction_bits + 1));
    const auto bits = static_cast<std::uint16_t>(
        value == 0 ? 0
                   : (value < 0 ? 0x8000 : 0) + ((exponent + bias - 2) << fraction_bits) + digits);
    std::memcpy(at, &bits, sizeof bits);
  };
  reduction.apply = [=](std::byte* to, const std::byte* from) {
    encode(to, decode(to) + decode(from));
  };
  reduction.draw = [=](std::mt19937_64& random, std::byte* to, std::int64_t) {
    encode(to, random() % 2 == 0 ? 1 : -1);
  };
}

}  // namespace

TestReduction built_in_reduction(Operator op, Scalar scalar) {
  const std::int64_t size = size_of(scalar);
  auto table = std::make_shared<ReductionTable>(ReductionTable{.to_size = size,
                                                               .from_size = size,
                                                               .identity = Bytes(size),
                                                               .built_in = op,
                                                               .scalar = scalar});
  TestReduction reduction{.table = table};
  table->identity.back() = std::byte{0x80};  // For the 16-bit reals, -0.
  switch (scalar) {
    case Scalar::int8: set_arithmetic<std::int8_t>(reduction, *table, op); break;
    case Scalar::uint8: set_arithmetic<std::uint8_t>(reduction, *table, op); break;
    case Scalar::int16: set_arithmetic<std::int16_t>(reduction, *table, op); break;
    case Scalar::uint16: set_arithmetic<std::uint16_t>(reduction, *table, op); break;
    case Scalar::int32: set_arithmetic<std::int32_t>(reduction, *table, op); break;
    case Scalar::uint32: set_arithmetic<std::uint32_t>(reduction, *table, op); break;
    case Scalar::int64: set_arithmetic<std::int64_t>(reduction, *table, op); break;
    case Scalar::uint64: set_arithmetic<std::uint64_t>(reduction, *table, op); break;
    case Scalar::half: set_short_sum(reduction, 10); break;
    case Scalar::bfloat16: set_short_sum(reduction, 7); break;
    case Scalar::float32: set_arithmetic<float>(reduction, *table, op); break;
    default: set_arithmetic<double>(reduction, *table, op); break;
  }
  return reduction;
}

std::int64_t walked(const Walk& walk, const Points& points, std::int64_t number) {
  std::int64_t offset = number * walk.per_point;
  if (walk.per_coordinate.empty()) return offset;
  const BoxList& list = *points.boxes;
  const std::size_t box = list.box_of(points.first + number);
  std::int64_t rest = points.first + number - list.starts[box];
  for (const std::size_t d : points.order) {
    offset += (list.lo(box)[d] + rest % list.extents(box)[d]) * walk.per_coordinate[d];
    rest /= list.extents(box)[d];
  }
  return offset;
}

BadPoints visit_elements(const WalkCase& test,
                         const std::function<void(std::int64_t, std::int64_t)>& visit) {
  const Indirect step = as_indirect(test.step);
  const Nest& nest = step.nest;
  const auto sources = look_up(step.gather, step.points, test.slots[kGatherIndices]);
  const auto targets = look_up(step.scatter, step.points, test.slots[kScatterIndices]);
  BadPoints bad;
  for (std::int64_t number = 0; number < step.points.count; ++number) {
    const auto& source = sources[number];
    const auto& target = targets[number];
    if ((!target || !source) && step.counts_bad && bad.count++ == 0) bad.first = number;
    if (!target || (!source && !step.reads_zeros)) continue;
    const std::int64_t to = nest.to.offset + walked(nest.to_walk, step.points, number) + *target;
    const std::int64_t from =
        nest.from.offset + walked(nest.from_walk, step.points, number) + source.value_or(0);
    for (std::int64_t element = 0; element * nest.element < nest.bytes(); ++element) {
      Axis moved{.extent = element};
      for (const Axis& axis : nest.axes) {
        moved = {moved.extent / axis.extent, moved.from + moved.extent % axis.extent * axis.from,
                 moved.to + moved.extent % axis.extent * axis.to};
      }
      visit(to + moved.to, source ? from + moved.from : -1);
    }
  }
  return bad;
}

void expect_reference_result(const WalkCase& test, TestLauncher& launcher) {
  const Step& step = test.step;
  const std::int64_t element = as_indirect(step).nest.element;
  const Bytes zeros(step.reduction ? step.reduction->from_size : element);
  Bytes expected = test.slots[kDestination];
  const BadPoints bad = visit_elements(test, [&](std::int64_t to, std::int64_t from) {
    const std::byte* const value = from < 0 ? zeros.data() : &test.slots[kSource][from];
    if (step.reduction) return test.reduction.apply(&expected[to], value);
    std::memcpy(&expected[to], value, element);
  });

  std::vector<DeviceBytes> slots(test.slots.begin(), test.slots.end());
  std::array<std::byte*, kSlots> bases{};
  for (std::size_t slot = 0; slot < kSlots; ++slot) bases[slot] = slots[slot].data();
  Bytes value = test.slots[kSource];
  if (std::holds_alternative<Fill>(step.shape)) bases[kSource] = value.data();
  const auto launch = step.reduction                                 ? hip::launch_reduction
                      : std::holds_alternative<Indirect>(step.shape) ? hip::launch_indirect
                                                                     : hip::launch_sparse;
  launch(launcher, {.step = &step, .bases = bases.data()});
  check(hipDeviceSynchronize());

  const Bytes actual = slots[kDestination].read();
  EXPECT_EQ(std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin(),
            std::ssize(actual))
      << "is the first wrong byte";
  const hip::BadCounter counter = launcher.bad();
  EXPECT_EQ(counter.count, bad.count);
  EXPECT_EQ(counter.first, bad.count == 0 ? ~0ULL : bad.first);
}

void expect_reference_results(std::uint64_t seeds,
                              const std::function<Features(std::uint64_t)>& features) {
  const int devices = device_count();
  if (devices == 0) GTEST_SKIP() << "no GPU";
  if (const char* percent = std::getenv("FERRY_TEST_PERCENT")) {
    seeds = seeds * std::strtoull(percent, nullptr, 10) / 100;
  }
  for (std::uint64_t seed = 0; seed < seeds && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(::testing::Message() << "seed " << seed);
    std::mt19937_64 random(~seed);
    check(hipSetDevice(static_cast<int>(random() % devices)));
    // A tiny device takes the paths of large transfers.
    TestLauncher launcher({.multiprocessors = 1, .l2_bytes = std::size_t{512} << random() % 10});
    expect_reference_result(random_case(seed, features(seed)), launcher);
  }
}

}  // namespace ferry::testing
