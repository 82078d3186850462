#pragma once

#include <gtest/gtest.h>
#include <realm.h>

#include <array>
#include <cstdint>
#include <vector>

#include "ferry/realm.h"

namespace ferry::realm::test {

/// Reduces by adding the source times a factor, which is the state of the operator.
struct ScaledSum {
  using LHS = std::int64_t;
  using RHS = std::int32_t;

  template <bool Exclusive>
  void apply(LHS& to, RHS from) const {
    if (Exclusive) return static_cast<void>(to += factor * from);
    __atomic_fetch_add(&to, factor * from, __ATOMIC_RELAXED);
  }
  template <bool Exclusive>
  void fold(RHS& to, RHS from) const {
    __atomic_fetch_add(&to, from, __ATOMIC_RELAXED);
  }

  static constexpr RHS identity = 0;  // NOLINT(readability-identifier-naming): Realm's name
  LHS factor = 3;
};
inline constexpr Realm::ReductionOpID kScaledSum = 1;

using Fields = std::vector<Realm::CopySrcDstField>;
using Point2 = Realm::Point<2>;
using Rect2 = Realm::Rect<2>;
using Space2 = Realm::IndexSpace<2>;

enum class Order : std::uint8_t { columns, rows };
enum class Packing : std::uint8_t { arrays, records };
/// Realm takes an emulated device for the dynamic memory of a GPU, and has no channel for it.
enum class Place : std::uint8_t { host, emulated_device };

/// A 2-D instance. On the host, its bytes start as a pattern of its own.
class Grid {
 public:
  Grid(const Space2& space, std::vector<std::size_t> sizes, Order order = Order::columns,
       Packing packing = Packing::arrays, Place place = Place::host);
  ~Grid() { instance_.destroy(); }
  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;

  Realm::RegionInstance instance() const { return instance_; }
  Fields fields() const;
  /// The bytes of all its fields at one point.
  std::vector<std::byte> operator[](const Point2& point) const;
  template <class T>
  T& at(const Point2& point, Realm::FieldID field = 0) const {
    return Realm::AffineAccessor<T, 2>(instance_, field)[point];
  }

 private:
  std::vector<std::size_t> sizes_;
  Buffer storage_;
  Realm::RegionInstance instance_;
};

std::vector<Point2> points_of(const Space2& space);
/// The points of `space` at which two grids differ.
std::size_t differences(const Grid& a, const Grid& b, const Space2& space);

/// Starts Realm for the first test, and stops it after the last.
class ModuleTest : public testing::Test {
 protected:
  /// Copies, fills, reductions, gathers, scatters and parts handed back.
  using Counts = std::array<std::uint64_t, 6>;

  static void SetUpTestSuite();
  static void TearDownTestSuite();
  /// Since the test began.
  Counts counts() const;
  std::uint64_t bytes() const { return counters().bytes - before_.bytes; }

  /// A task that triggers the event in a profiling request's data if it is told of one hop.
  static constexpr Realm::Processor::TaskFuncID kProfileTask =
      Realm::Processor::TASK_ID_FIRST_AVAILABLE;

 private:
  Counters before_ = counters();
};

}  // namespace ferry::realm::test
