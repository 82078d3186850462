#pragma once

// The three forms in which work reaches an inner loop.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "ferry/channel/step.h"
#include "ferry/detail/arithmetic.h"
#include "kernels/host/tuning.h"

namespace ferry::host {

using detail::divide_up;
using detail::round_up;

/// The least power of two that is no less than `value`.
inline std::int64_t power_of_two_from(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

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
  std::int64_t longest = 0;  ///< The highest count in the list.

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

/// What `displaced` must add to `from`, to reach `to` in whatever allocation.
inline std::int64_t distance(const std::byte* from, const std::byte* to) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) -
                                   reinterpret_cast<std::uintptr_t>(from));
}

/// Bytes from the last line boundary to `address`.
inline std::int64_t past_line(const std::byte* address) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(address) % kLine);
}

/// Bytes from `address` to the next line boundary; 0 if it is on one.
inline std::int64_t until_line(const std::byte* address) {
  return -past_line(address) & (kLine - 1);
}

/// Whether the loads of a forward copy would seem, by the low bits of their addresses, to read what
/// was just stored. Each then waits: on a Xeon, the copy takes 4 to 13 times as long.
inline bool aliases(const std::byte* to, const std::byte* from) {
  constexpr std::int64_t kPage = 4096;
  return ((distance(from, to) - 1) & (kPage - 1)) < kTuning.aliased_bytes;
}

/// Whether elements this far apart leave whole lines between them.
inline bool is_far(std::int64_t stride, std::int64_t element) {
  return std::abs(stride) >= element + kLine;
}

/// Asks for the line of any address.
inline void prefetch(const std::byte* address) {
  __builtin_prefetch(address);
  asm volatile("");  // Or g++ would find that a caller which only prefetches has no effect.
}

/// The same, for a line that is needed too late to keep it in the first-level cache.
inline void prefetch_far(const std::byte* address) {
  __builtin_prefetch(address, 0, 2);
  asm volatile("");
}

/// Asks for every line of a run.
inline void prefetch(const std::byte* address, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes - 1; at += kLine) prefetch(displaced(address, at));
  prefetch(displaced(address, bytes - 1));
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
  // Every strip gets as many prefetches as the longest needs, since a mispredicted loop costs more
  // than the repeats do. The hardware follows a long strip by itself.
  const auto forward = [&](std::int64_t stride) {
    return stride < 0 || is_far(stride, strips.element) ? 0 : stride;
  };
  const std::int64_t from_stride = forward(strips.from_stride);
  const std::int64_t to_stride = forward(strips.to_stride);
  const auto last_of = [&](std::int64_t count, std::int64_t stride) {
    return std::min((count - 1) * stride + strips.element, 8 * kLine) - 1;
  };
  const auto fetch = [&](const std::byte* first, std::int64_t count, std::int64_t stride) {
    const std::int64_t last = last_of(count, stride);
    for (std::int64_t at = 0; at < last_of(strips.longest, stride); at += kLine) {
      prefetch(first + std::min(at, last));
    }
    prefetch(first + last);
  };
  const std::int64_t count = std::ssize(strips.list);
  const std::int64_t lead = std::min(kTuning.strips_ahead, count);
  for (std::int64_t i = -lead; i < count; ++i) {
    if (i + lead < count) {
      const Strip& next = strips.list[i + lead];
      if (From) fetch(next.from, next.count, from_stride);
      if (To) fetch(next.to, next.count, to_stride);
    }
    if (i >= 0) move(strips.list[i]);
  }
}

}  // namespace ferry::host
