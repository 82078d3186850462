#pragma once

// The three forms in which work reaches an inner loop.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "ferry/channel/step.h"
#include "kernels/host/tuning.h"

namespace ferry::host {

/// Two loops around a move of `element` bytes.
struct Plane {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t element = 0;
  Axis inner{};
  Axis outer{};
};

/// `count` evenly spaced elements.
struct Strip {
  std::byte* to;
  const std::byte* from;
  std::int64_t count;
};

/// Strips of any lengths that have the same element and strides, to be moved in order.
struct Strips {
  std::span<const Strip> list{};
  std::int64_t element = 0;
  std::int64_t from_stride = 0;
  std::int64_t to_stride = 0;

  Plane plane(const Strip& strip) const {
    return {strip.to, strip.from, element, {strip.count, from_stride, to_stride}};
  }
};

/// Single elements at listed addresses plus an offset, to be moved in order.
struct Singles {
  std::byte* const* to = nullptr;
  std::byte* const* from = nullptr;
  std::int64_t count = 0;
  std::int64_t element = 0;
  std::int64_t from_offset = 0;
  std::int64_t to_offset = 0;
  /// Which sides jump about, and so need prefetching.
  bool random_from = false;
  bool random_to = false;
};

/// `address + offset`, where either the operand or the result may lie outside any allocation.
template <class Byte>
Byte* displaced(Byte* address, std::int64_t offset) {
  return reinterpret_cast<Byte*>(reinterpret_cast<std::uintptr_t>(address) +
                                 static_cast<std::uintptr_t>(offset));
}

/// Bytes from the last line boundary to `address`.
inline std::int64_t past_line(const std::byte* address) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % kLine);
}

/// Bytes from `address` to the next line boundary; 0 if it is on one.
inline std::int64_t until_line(const std::byte* address) {
  return -past_line(address) & (kLine - 1);
}

/// Whether elements this far apart leave whole lines between them.
inline bool is_far(std::int64_t stride, std::int64_t element) {
  return std::abs(stride) >= element + kLine;
}

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t by) {
  return (count + by - 1) / by;
}
constexpr std::int64_t round_up(std::int64_t count, std::int64_t to) {
  return divide_up(count, to) * to;
}

/// Asks for every line of a run. Any address is safe. Forced inline because g++ drops calls to a
/// function that only prefetches.
[[gnu::always_inline]] inline void prefetch(const std::byte* address, std::int64_t bytes = 1) {
  for (std::int64_t at = 0; at < bytes - 1; at += kLine) __builtin_prefetch(displaced(address, at));
  __builtin_prefetch(displaced(address, bytes - 1));
}

/// Calls `move(to, from)` for each single, some way behind the prefetches.
template <class Move>
[[gnu::always_inline]] inline void for_each_single(const Singles singles, const Move move) {
  const auto to = [&](std::int64_t i) { return singles.to[i] + singles.to_offset; };
  const auto from = [&](std::int64_t i) { return singles.from[i] + singles.from_offset; };
  const std::int64_t lead = std::min(kTuning.points_ahead, singles.count);
  for (std::int64_t i = 0; i < lead; ++i) {
    if (singles.random_from) prefetch(from(i));
    if (singles.random_to) prefetch(to(i));
  }
  std::int64_t i = 0;
  for (; i < singles.count - lead; ++i) {
    if (singles.random_from) prefetch(from(i + lead));
    if (singles.random_to) prefetch(to(i + lead));
    move(to(i), from(i));
  }
  for (; i < singles.count; ++i) move(to(i), from(i));
}

/// Calls `move(strip)` for each strip, some way behind prefetches of the sides that are named.
template <bool From, bool To, class Move>
[[gnu::always_inline]] inline void for_each_strip(const Strips strips, Move&& move) {
  constexpr std::int64_t kMostBytes = 8 * kLine;  // The hardware follows a longer one by itself.
  const std::int64_t count = std::ssize(strips.list);
  for (std::int64_t i = -kTuning.rows_ahead; i < count; ++i) {
    if (i + kTuning.rows_ahead < count) {
      const Strip& next = strips.list[i + kTuning.rows_ahead];
      const auto reach = [&](std::int64_t stride) {
        const std::int64_t steps = is_far(stride, strips.element) ? 0 : next.count - 1;
        return std::min(std::max<std::int64_t>(steps * stride, 0) + strips.element, kMostBytes);
      };
      if (From) prefetch(next.from, reach(strips.from_stride));
      if (To) prefetch(next.to, reach(strips.to_stride));
    }
    if (i >= 0) move(strips.list[i]);
  }
}

}  // namespace ferry::host
