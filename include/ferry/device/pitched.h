#pragma once

// Pitched memory as views, with the checks that HIP makes of it. See docs/from-hip.md.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "ferry/device/hip.h"
#include "ferry/driver.h"
#include "ferry/engine.h"
#include "ferry/limits.h"

namespace ferry::device {

/// Where the two sides of a copy lie. A fill and a view have only `to`.
struct Memories {
  using Which = Memory Memories::*;

  Memory from{};
  Memory to{};
};

/// How to learn where pointers lie. Given an engine, it asks the driver about each, and so also
/// notices rows that leave their allocation. Given `Memories`, it takes the caller's word.
class Locator {
 public:
  Locator(const Engine& engine) : allocations_(engine.extension<Allocations>()) {}
  Locator(const Memories& memories) : memories_(memories) {}

  /// Nothing for pageable memory.
  std::optional<Allocations::Allocation> find(const void* address, Memories::Which side) const {
    if (memories_) return Allocations::Allocation{.memory = *memories_.*side};
    return allocations_ != nullptr ? allocations_->find(address) : std::nullopt;
  }

 private:
  const Allocations* allocations_ = nullptr;
  std::optional<Memories> memories_;
};

namespace detail {

/// One side of a 2-D or 3-D call, with `x` and widths in bytes.
struct PitchedSide {
  const char* name = "";
  Memories::Which side = &Memories::to;
  const void* pointer = nullptr;
  std::size_t pitch = 0;
  std::size_t rows = 0;  ///< In a plane, or 0 if the call does not say.
  hipPos corner{};
  bool on_device = false;  ///< What the call claims.

  /// Each `{}` in `reason` stands for a number.
  [[noreturn, gnu::cold]] void refuse(std::string reason,
                                      std::initializer_list<std::size_t> numbers = {},
                                      Code code = Code::invalid_argument) const {
    for (const std::size_t number : numbers) {
      reason.replace(reason.find("{}"), 2, std::to_string(number));
    }
    throw Error(code, name + reason);
  }

  void check_geometry(const hipExtent& extent) const {
    constexpr int kBits = 40;  // So that a product of three fits 128.
    constexpr std::size_t kMostPitch = INT32_MAX;
    if (pointer == nullptr) refuse(" is a null pointer");
    if ((extent.width | extent.height | extent.depth | corner.x | corner.y | corner.z | pitch |
         rows) >>
            kBits !=
        0) {
      refuse(
          " has a number past 2^40: extent {} x {} x {}, offset ({}, {}, {}), pitch {}, ysize {}",
          {extent.width, extent.height, extent.depth, corner.x, corner.y, corner.z, pitch, rows});
    }
    if (corner.x + extent.width > pitch) {
      refuse(
          "'s pitch of {} bytes is less than x {} plus width {}; Layout::strided takes any pitch",
          {pitch, corner.x, extent.width});
    }
    const bool has_planes = corner.z + extent.depth > 1;
    if (pitch > kMostPitch && (has_planes || corner.y + extent.height > 1)) {
      refuse("'s pitch of {} bytes is past HIP's limit of {}; Layout::strided takes any pitch",
             {pitch, kMostPitch});
    }
    if ((rows != 0 || has_planes) && corner.y + extent.height > rows) {
      refuse("'s planes of {} rows (`ysize`) have no room for y {} plus height {}",
             {rows, corner.y, extent.height});
    }
  }

  __uint128_t offset_of(std::size_t x, std::size_t y, std::size_t z) const {
    return corner.x + x + (corner.y + y + __uint128_t{rows} * (corner.z + z)) * pitch;
  }

  /// The first byte of a region that is not empty.
  Base locate(const Locator& where, const hipExtent& extent) const {
    check_geometry(extent);
    const __uint128_t end = offset_of(extent.width, extent.height - 1, extent.depth - 1);
    if (end > kMaxBytes) refuse(" reaches past 2^60 bytes");
    const std::optional<Allocations::Allocation> allocation = where.find(pointer, side);
    if (!allocation && on_device) {
      refuse(" should be device memory, but lies in no allocation that the driver knows");
    }
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    if (allocation && allocation->size != 0) {
      const std::size_t room =
          allocation->size - (address - reinterpret_cast<std::uintptr_t>(allocation->begin));
      if (end > room) {
        refuse(" reaches {} bytes past its pointer, but its allocation ends after {}",
               {static_cast<std::size_t>(end), room});
      }
    }
    return {.address = reinterpret_cast<std::byte*>(address +
                                                    static_cast<std::size_t>(offset_of(0, 0, 0))),
            .memory = allocation ? allocation->memory : Memory(),
            .writable = side == &Memories::to};
  }

  /// Elements of `size` bytes, by x, y and z. `extent.width` is a multiple of that.
  View view(const Locator& where, const hipExtent& extent, std::size_t size = 1,
            Scalar scalar = Scalar::unknown) const {
    const auto number = [](std::size_t value) { return static_cast<std::int64_t>(value); };
    if (extent.width == 0 || extent.height == 0 || extent.depth == 0) {
      return {Base(), Box::of({0, 0, 0}), number(size), {0, 0, 0}, scalar};
    }
    Base base = locate(where, extent);
    const Box bounds{{0, 0, 0},
                     {number(extent.width / size), number(extent.height), number(extent.depth)}};
    const Point strides{number(size), number(pitch), extent.depth > 1 ? number(pitch * rows) : 0};
    return {std::move(base), bounds, number(size), strides, scalar};
  }
};

}  // namespace detail

/// The array of `T` that `hipMalloc3D(&pointer, extent)` or `make_hipPitchedPtr` describes, indexed
/// by x, y and z. As there, `extent.width` is in bytes. Throws `Error` where `memcpy_3d` would.
template <class T>
View view(const Locator& where, const hipPitchedPtr& pointer, const hipExtent& extent) {
  const detail::PitchedSide side{
      .name = "the array", .pointer = pointer.ptr, .pitch = pointer.pitch, .rows = pointer.ysize};
  if (extent.width % sizeof(T) != 0) {
    side.refuse("'s width of {} bytes is not a multiple of its elements' {}",
                {extent.width, sizeof(T)});
  }
  return side.view(where, extent, sizeof(T), kScalarOf<T>);
}

}  // namespace ferry::device
