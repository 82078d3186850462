#include "runtime/planner/nests.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "runtime/model/arithmetic.h"
#include "runtime/model/parts.h"

namespace ferry::runtime {
namespace {

/// The coordinates `first + i + j * period` for `i < length` and `j < repeats`, from a part's
/// corner, along which both sides are affine in `i` and `j`.
struct Segment {
  std::int64_t first;
  std::int64_t length;
  std::int64_t repeats = 1;
  std::int64_t period = 0;
};

/// Cuts a dimension into a head, a body that repeats with the blocks of both sides, and a tail.
std::vector<Segment> segments(std::span<const Blocking> blockings, std::int64_t extent) {
  std::vector<Segment> cuts;
  const auto cut = [&](std::int64_t begin, std::int64_t end, std::int64_t repeats) {
    for (std::int64_t at = begin, stop = 0; at < end; at = stop) {
      stop = end;
      for (const Blocking& blocking : blockings) stop = std::min(stop, next_block(blocking, at));
      cuts.push_back({at, stop - at, repeats, end - begin});
    }
  };
  Wide period = 1;
  for (const Blocking& blocking : blockings) {
    const std::int64_t own = blocking.length / std::gcd(blocking.length, blocking.step);
    period = period / std::gcd(static_cast<std::int64_t>(period), own) * own;
  }
  const Blocking longest = std::ranges::max(blockings, {}, &Blocking::length);
  const std::int64_t head = std::min(next_block(longest, -1), extent);
  const auto repeats = static_cast<std::int64_t>((extent - head) / period);
  const auto tail = static_cast<std::int64_t>(head + repeats * period);
  cut(0, head, 1);
  if (repeats > 0) cut(head, static_cast<std::int64_t>(head + period), repeats);
  cut(tail, extent, 1);
  return cuts;
}

/// How far the address moves over `distance` points from the corner along `dimension`.
std::int64_t moved(const Part& part, std::size_t dimension, std::int64_t distance) {
  Point point = part.bounds.lo;
  point[dimension] += distance;
  return offset_at(part, point) - part.offset;
}

/// Turns each run of nests that differ only by evenly spaced offsets into one with a further axis.
void fold_progressions(Nests& nests) {
  Nests folded;
  for (std::size_t first = 0, next = 0; first < nests.size(); first = next) {
    Axis axis;
    for (next = first + 1; next < nests.size() && nests[next].axes == nests[first].axes; ++next) {
      const Axis step{axis.extent, nests[next].from.offset - nests[next - 1].from.offset,
                      nests[next].to.offset - nests[next - 1].to.offset};
      if (axis.extent > 1 && step != axis) break;
      axis = {axis.extent + 1, step.from, step.to};
    }
    if (nests[first].axes.size() == kMaxAxes) {
      next = first + 1;
    } else if (axis.extent > 1) {
      nests[first].axes.push_back(axis);
    }
    folded.push_back(std::move(nests[first]));
  }
  nests = std::move(folded);
}

}  // namespace

void simplify(Nest& nest, Element element) {
  std::vector<Axis>& axes = nest.axes;
  std::erase_if(axes, [](const Axis& axis) { return axis.extent == 1; });
  for (Axis& axis : axes) {
    if (axis.to < 0 || (axis.to == 0 && axis.from < 0)) {
      nest.from.offset += (axis.extent - 1) * axis.from;
      nest.to.offset += (axis.extent - 1) * axis.to;
      axis = {axis.extent, -axis.from, -axis.to};
    }
  }
  std::ranges::sort(axes, {}, [](const Axis& a) { return std::tuple(a.to, magnitude(a.from)); });
  std::size_t kept = 0;
  for (const Axis axis : axes) {
    Axis* inner = kept != 0 ? &axes[kept - 1] : nullptr;
    if (element == Element::grows && axis.from == nest.element && axis.to == nest.element) {
      nest.element *= axis.extent;
    } else if (inner != nullptr && axis.from == inner->from * inner->extent &&
               axis.to == inner->to * inner->extent) {
      inner->extent *= axis.extent;
    } else {
      axes[kept++] = axis;
    }
  }
  axes.resize(kept);
}

bool absorb_adjacent(Nest& nest, const Nest& next) {
  if (next.from != Operand{nest.from.slot, nest.from.offset + nest.element} ||
      next.to != Operand{nest.to.slot, nest.to.offset + nest.element} || next.axes != nest.axes ||
      next.from_walk != nest.from_walk || next.to_walk != nest.to_walk) {
    return false;
  }
  nest.element += next.element;
  return true;
}

Nests nests_between(const Part& from, const Part& to, const Nest& element) {
  Nests nests;
  nests.emplace_back() = element;
  nests[0].from = {from.base, from.offset};
  nests[0].to = {to.base, to.offset};
  nests[0].axes.reserve(element.axes.size() + to.bounds.rank() + 1);
  if (to.field_count > 1) {
    nests[0].axes.push_back({to.field_count, from.field_stride, to.field_stride});
  }
  for (std::size_t d = 0; d < to.bounds.rank(); ++d) {
    const std::int64_t extent = to.bounds.extents[d];
    if (extent == 1) continue;
    detail::InlineVector<Blocking, 2> blockings;
    for (const Part* part : {&from, &to}) {
      if (part->blocking && part->blocking->dimension == d) blockings.push_back(*part->blocking);
    }
    if (blockings.empty()) {
      for (Nest& nest : nests) nest.axes.push_back({extent, from.strides[d], to.strides[d]});
      continue;
    }
    const std::vector<Segment> cuts = segments(blockings, extent);
    for (const Nest& outer : std::exchange(nests, {})) {
      for (const Segment& cut : cuts) {
        Nest& nest = nests.emplace_back() = outer;
        nest.from.offset += moved(from, d, cut.first);
        nest.to.offset += moved(to, d, cut.first);
        if (cut.length > 1) nest.axes.push_back({cut.length, from.strides[d], to.strides[d]});
        if (cut.repeats > 1) {
          nest.axes.push_back({cut.repeats, moved(from, d, cut.period), moved(to, d, cut.period)});
        }
      }
    }
  }
  if (nests.size() > 1) fold_progressions(nests);
  return nests;
}

}  // namespace ferry::runtime
