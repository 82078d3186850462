#include "kernels/host/copy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/copy.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

template <std::int64_t Bytes>
struct MoveFixed {
  void operator()(std::byte* to, const std::byte* from) const { move_fixed<Bytes>(to, from); }
};

template <std::int64_t Bytes>
struct MoveEnds {
  std::int64_t bytes;
  void operator()(std::byte* to, const std::byte* from) const { move_ends<Bytes>(to, from, bytes); }
};

/// The same in one move, where vectors have masks.
template <std::int64_t Most>
struct MoveMasked {
  std::int64_t bytes;
  void operator()(std::byte* to, const std::byte* from) const { move_short<Most>(to, from, bytes); }
};

/// Moves half a line at a time. Aligning so few stores would cost more in mispredicted loops than
/// it saves, and scattered loads of whole lines are slower where they straddle two.
struct MoveHalves {
  static constexpr std::int64_t kHalf = kLine / 2;

  std::int64_t bytes;
  void operator()(std::byte* to, const std::byte* from) const {
    for (std::int64_t at = 0; at < bytes - kHalf; at += kHalf)
      move_fixed<kHalf>(to + at, from + at);
    move_fixed<kHalf>(to + bytes - kHalf, from + bytes - kHalf);
  }
};

struct MoveLong {
  std::int64_t bytes;
  void operator()(std::byte* to, const std::byte* from) const { move_long(to, from, bytes); }
};

struct MoveBackward {
  std::int64_t bytes;
  void operator()(std::byte* to, const std::byte* from) const { move_backward(to, from, bytes); }
};

template <class Move>
HWY_INLINE void copy_along(std::byte* to, const std::byte* from, const Axis axis, const Move move) {
  // Unrolled by hand, so that the four moves share one step of each pointer.
  std::int64_t left = axis.extent;
  for (; left >= 4; left -= 4) {
    move(to, from);
    move(to + axis.to, from + axis.from);
    move(to + 2 * axis.to, from + 2 * axis.from);
    move(to + 3 * axis.to, from + 3 * axis.from);
    to = displaced(to, 4 * axis.to);
    from = displaced(from, 4 * axis.from);
  }
  for (std::int64_t i = 0; i < left; ++i) move(to + i * axis.to, from + i * axis.from);
}

template <class Move>
HWY_NOINLINE HWY_FLATTEN void copy_with(const Singles& singles, const Move move) {
  for_each_single(singles, move);
}

template <class Move>
HWY_NOINLINE HWY_FLATTEN void copy_with(const Plane& plane, const Move move) {
  const Axis inner = plane.inner;
  const Axis outer = plane.outer;
  // The hardware follows near strides by itself. Short rows look ahead along the outer loop.
  const bool short_rows = inner.extent < 2 * kTuning.rows_ahead && outer.extent > 1;
  const Axis lead = short_rows ? outer : inner;
  // Along one long loop of small elements, the core looks ahead for loads better than we can.
  const bool is_light = !short_rows && plane.element <= 2 * kLine;
  const std::int64_t steps = short_rows ? divide_up(kTuning.rows_ahead, inner.extent)
                             : is_light ? kTuning.light_rows_ahead
                                        : kTuning.rows_ahead;
  const std::int64_t reach = std::min(plane.element, 4 * kLine);
  const bool far_from = !is_light && is_far(inner.from, plane.element);
  // Prefetches for the stores would take the places of those loads, and cost a third of the speed.
  const bool far_to =
      is_far(inner.to, plane.element) && !(is_light && is_far(inner.from, plane.element));

  for (std::int64_t row = 0; row < outer.extent; ++row) {
    std::byte* const to = plane.to + row * outer.to;
    const std::byte* const from = plane.from + row * outer.from;
    // Lines past the plane's end may be another core's, which would have to fetch them back.
    const std::int64_t rows_left = outer.extent - 1 - row;
    if (far_from || far_to) {
      const std::int64_t ahead = short_rows ? std::min(steps, rows_left) : steps;
      const std::int64_t fetching = inner.extent - (short_rows || rows_left > 0 ? 0 : steps);
      std::int64_t i = 0;
      for (; i < fetching; ++i) {
        if (far_from) prefetch(displaced(from, i * inner.from + ahead * lead.from), reach);
        if (far_to) prefetch(displaced(to, i * inner.to + ahead * lead.to), reach);
        move(to + i * inner.to, from + i * inner.from);
      }
      for (; i < inner.extent; ++i) move(to + i * inner.to, from + i * inner.from);
    } else {
      prefetch(from + std::min(steps, rows_left) * outer.from);
      prefetch(to + std::min(steps, rows_left) * outer.to);
      copy_along(to, from, inner, move);
    }
  }
}

struct CachedPlane : Plane {};

template <class Move>
HWY_NOINLINE HWY_FLATTEN void copy_with(const CachedPlane& plane, const Move move) {
  const Axis inner = plane.inner;
  const Axis outer = plane.outer;
  for (std::int64_t row = 0; row < outer.extent; ++row) {
    copy_along(plane.to + row * outer.to, plane.from + row * outer.from, inner, move);
  }
}

template <class Move>
HWY_NOINLINE HWY_FLATTEN void copy_with(const Course& course, const Move move) {
  const auto [from_stride, to_stride] = course.step;
  const std::int64_t count = course.extent;
  const std::int64_t element = course.element;
  const std::int64_t turn = Conveyor::kTurnBytes >> std::bit_width<std::uint64_t>(element - 1);
  Conveyor& conveyor = course.conveyor;
  const std::int64_t group = conveyor.is_idle() ? INT32_MAX : std::max<std::int64_t>(turn, 1);
  std::byte* const to = course.to;
  const std::byte* const from = course.from;
  if (count == 1) {
    for (std::span<const Spot> rest = course.starts; !rest.empty();) {
      const std::span<const Spot> some = rest.first(std::min(group, std::ssize(rest)));
      rest = rest.subspan(some.size());
      conveyor.note(std::ssize(some) * element);
#pragma GCC unroll 2
      for (const Spot& spot : some) move(to + spot.to, from + spot.from);
    }
    return;
  }
  for (const Spot start : course.starts) {
    for (std::int64_t i = 0; i < count; i += group) {
      const Axis part{std::min(group, count - i), from_stride, to_stride};
      conveyor.note(part.extent * element);
      copy_along(to + start.to + i * to_stride, from + start.from + i * from_stride, part, move);
    }
  }
}

[[maybe_unused]] bool is_cached(const CachedPlane& /*plane*/) { return true; }
[[maybe_unused]] bool is_cached(const Course& course) { return course.conveyor.is_idle(); }

/// Picks the move for the element's size once, outside the loops.
template <class Shape>
void copy_sized(const Shape& shape) {
  const std::int64_t bytes = shape.element;
  switch (bytes) {
    case 1: return copy_with(shape, MoveFixed<1>{});
    case 2: return copy_with(shape, MoveFixed<2>{});
    case 4: return copy_with(shape, MoveFixed<4>{});
    case 8: return copy_with(shape, MoveFixed<8>{});
    case 16: return copy_with(shape, MoveFixed<16>{});
    case 32: return copy_with(shape, MoveFixed<32>{});
    case 64: return copy_with(shape, MoveFixed<64>{});
    default: break;
  }
  if constexpr (FERRY_BYTE_MASKS && requires { is_cached(shape); }) {
    // A masked load waits for lines that it does not need, and hardware does not prefetch for it.
    if (bytes < 16 && is_cached(shape)) return copy_with(shape, MoveMasked<16>{bytes});
    if (bytes < 32 && is_cached(shape)) return copy_with(shape, MoveMasked<32>{bytes});
  }
  if (bytes < 4) return copy_with(shape, MoveEnds<2>{bytes});
  if (bytes < 8) return copy_with(shape, MoveEnds<4>{bytes});
  if (bytes < 16) return copy_with(shape, MoveEnds<8>{bytes});
  if (bytes < 32) return copy_with(shape, MoveEnds<16>{bytes});
  if (bytes < 64) return copy_with(shape, MoveEnds<32>{bytes});
  if constexpr (std::derived_from<Shape, Plane>) {
    if (shape.inner.from == shape.inner.to && aliases(shape.to, shape.from))
      return copy_with(shape, MoveBackward{bytes});
  }
  if (bytes <= 4 * kLine) return copy_with(shape, MoveHalves{bytes});
  copy_with(shape, MoveLong{bytes});
}

/// Gathers short runs that follow one another in the destination, to stream them as one.
class Spool {
 public:
  Spool(Seam& seam, std::int64_t most) : seam_(seam), most_(most) {}

  HWY_INLINE void append(std::byte* to, const std::byte* from, std::int64_t bytes) {
    if (to != to_ + held_ || held_ + bytes > kCapacity) {
      drain();
      to_ = to;
    }
    if (bytes >= kCapacity / 4 || (past_line(to) | bytes % kLine | held_) == 0) {
      drain();
      stream_run(to, from, bytes, bytes > 8 * kLine ? 8 * kLine : 0, seam_);
      to_ = to + bytes;
    } else {
      move_any(buffer_.data() + held_, from, bytes, most_);
      held_ += bytes;
    }
  }

  void drain() {
    if (held_ == 0) return;
    stream_run(to_, buffer_.data(), held_, 0, seam_);
    held_ = 0;
  }

 private:
  static constexpr std::int64_t kCapacity = 2048;

  alignas(kLine) std::array<std::byte, kCapacity> buffer_;
  Seam& seam_;
  std::int64_t most_;  ///< Bytes in the longest run.
  std::byte* to_ = nullptr;
  std::int64_t held_ = 0;
};

}  // namespace

void copy_plane(const Plane& plane) { copy_sized(plane); }

void copy_cached(const Plane& plane) { copy_sized(CachedPlane{plane}); }

void copy_course(const Course& course) { copy_sized(course); }

void copy_singles(const Singles& singles) { copy_sized(singles); }

HWY_FLATTEN void copy_strips(const Strips& strips) {
  const std::int64_t element = strips.element;
  const std::int64_t most = strips.longest * element;
  for_each_strip<true, true>(strips, [element, most](const Strip& strip) HWY_ATTR {
    move_any(strip.to, strip.from, strip.count * element, most);
  });
}

void stream_plane(const Plane& plane, Seam& seam) {
  const auto [first_to, first_from, bytes, inner, outer] = plane;
  const bool gaps = inner.to != bytes;
  const std::int64_t ahead = bytes > 2 * kTuning.bytes_ahead
                                 ? kTuning.bytes_ahead
                                 : divide_up(kTuning.bytes_ahead, bytes) * inner.from;
  for (std::int64_t row = 0; row < outer.extent; ++row) {
    for (std::int64_t i = 0; i < inner.extent; ++i) {
      std::byte* const to = first_to + row * outer.to + i * inner.to;
      const std::byte* const from = first_from + row * outer.from + i * inner.from;
      if (gaps) {
        // Partial lines take ordinary stores, which would hold up the stream if they missed.
        const std::byte* const later = displaced(to, 2 * inner.to);
        if (past_line(later) != 0) prefetch(later);
        if (past_line(displaced(later, bytes)) != 0) prefetch(displaced(later, bytes));
      }
      stream_run(to, from, bytes, ahead, seam);
    }
  }
}

HWY_FLATTEN void stream_strips(const Strips& strips, Seam& seam) {
  Spool spool(seam, strips.longest * strips.element);
  const std::int64_t element = strips.element;
  for_each_strip<true, false>(strips, [&spool, element](const Strip& strip) HWY_ATTR {
    spool.append(strip.to, strip.from, strip.count * element);
  });
  spool.drain();
}

HWY_FLATTEN void stream_apart(const Strips& strips) {
  const std::int64_t element = strips.element;
  const Strip* const last = &strips.list.back();
  for_each_strip<true, false>(strips, [element, last](const Strip& strip) HWY_ATTR {
    const Strip& later = *(&strip + std::min(kTuning.strips_ahead, last - &strip));
    const std::byte* const later_end = later.to + later.count * element;
    // A line that is written whole must not be fetched.
    prefetch(past_line(later.to) != 0 ? later.to : later.from);
    prefetch(past_line(later_end) != 0 ? later_end : later.from);

    const auto [to, from, count] = strip;
    const std::int64_t bytes = count * element;
    std::int64_t at = std::min(until_line(to), bytes);
    if (at != 0) move_within_line(to, from, at);
    for (; at + kLine <= bytes; at += kLine) stream_line(to + at, from + at);
    if (at != bytes) move_short(to + at, from + at, bytes - at);
  });
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(copy_plane);
HWY_EXPORT(copy_cached);
HWY_EXPORT(copy_course);
HWY_EXPORT(copy_singles);
HWY_EXPORT(copy_strips);
HWY_EXPORT(stream_plane);
HWY_EXPORT(stream_strips);
HWY_EXPORT(stream_apart);

void copy_plane(const Plane& plane) { HWY_DYNAMIC_DISPATCH(copy_plane)(plane); }
void copy_cached(const Plane& plane) { HWY_DYNAMIC_DISPATCH(copy_cached)(plane); }
void copy_course(const Course& course) { HWY_DYNAMIC_DISPATCH(copy_course)(course); }
void copy_singles(const Singles& singles) { HWY_DYNAMIC_DISPATCH(copy_singles)(singles); }
void copy_strips(const Strips& strips) { HWY_DYNAMIC_DISPATCH(copy_strips)(strips); }
void stream_plane(const Plane& plane, Seam& seam) {
  HWY_DYNAMIC_DISPATCH(stream_plane)(plane, seam);
}
void stream_strips(const Strips& strips, Seam& seam) {
  HWY_DYNAMIC_DISPATCH(stream_strips)(strips, seam);
}
void stream_apart(const Strips& strips) { HWY_DYNAMIC_DISPATCH(stream_apart)(strips); }
void fence_streams() { hwy::FlushStream(); }

}  // namespace ferry::host
#endif
