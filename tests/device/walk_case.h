#pragma once

// Seeded random sparse, indirect and reducing steps, and a plain reference for them.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include "ferry/channel/channel.h"
#include "tests/device/test_device.h"

namespace ferry::testing {

enum Slot : std::uint32_t { kSource, kDestination, kGatherIndices, kScatterIndices, kSlots };

/// A reduction with its reference, and values for which the order of combining does not matter.
struct TestReduction {
  std::shared_ptr<const ReductionTable> table{};
  std::function<void(std::byte* to, const std::byte* from)> apply{};
  std::function<void(std::mt19937_64&, std::byte* value, std::int64_t size)> draw{};
};

TestReduction built_in_reduction(Operator op, Scalar scalar);

/// A step with one nest, and the contents of its slots.
struct WalkCase {
  Step step{};
  std::array<Bytes, kSlots> slots{};
  TestReduction reduction{};
};

struct Features {
  bool boxes = false;
  bool indirect = false;
  TestReduction reduction{};
};

WalkCase random_case(std::uint64_t seed, const Features& features);

/// How far a walk has moved at a point.
std::int64_t walked(const Walk& walk, const Points& points, std::int64_t number);

/// Calls `visit(to, from)` for each element in order, with offsets into the two slots; `from` is
/// negative for zeros. Returns the points with a bad index.
BadPoints visit_elements(const WalkCase& test,
                         const std::function<void(std::int64_t, std::int64_t)>& visit);

/// Runs the case with the kernels, and expects the reference's destination and bad points.
void expect_reference_result(const WalkCase& test, TestLauncher& launcher);
/// Does so for the cases of some seeds, over all devices and several sizes of cache.
void expect_reference_results(std::uint64_t seeds,
                              const std::function<Features(std::uint64_t)>& features);

}  // namespace ferry::testing
