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
/// All but the first are emulated, and Realm has no channel for the last two. Instances in the last
/// are external ones, in what Realm takes for the dynamic memory of a GPU.
enum class Place : std::uint8_t { host, pinned_late, zero_copy, frame_buffer, emulated_device };
/// The driver's number of the one emulated device that Realm has. Device 0 is another process's.
inline constexpr int kRealmsDevice = 1;

/// An instance, and its bytes if it is external.
class Placed {
 public:
  Placed(const Realm::InstanceLayoutGeneric& layout, Place place);
  ~Placed() { instance_.destroy(); }
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;

  Realm::RegionInstance instance() const { return instance_; }

 private:
  Buffer storage_;
  Realm::RegionInstance instance_;
};

/// A 2-D instance. On the host, its bytes start as a pattern of its own.
class Grid : public Placed {
 public:
  Grid(const Space2& space, std::vector<std::size_t> sizes, Order order = Order::columns,
       Packing packing = Packing::arrays, Place place = Place::host);

  Fields fields() const;
  /// The bytes of all its fields at one point.
  std::vector<std::byte> operator[](const Point2& point) const;
  template <class T>
  T& at(const Point2& point, Realm::FieldID field = 0) const {
    return Realm::AffineAccessor<T, 2>(instance(), field)[point];
  }

 private:
  std::vector<std::size_t> sizes_;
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
