#include "kernels/hip/walk/stencil.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/hip/walk/tuning.h"

namespace ferry::hip::walk {
namespace {

/// Everything but the list that a stencil depends on. Lengths are in grains.
struct Key {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::size_t rank = 0;
  std::size_t order[kMaxAxes] = {};
  std::int64_t strides[kMaxAxes] = {};  ///< In `order`.

  friend bool operator==(const Key&, const Key&) = default;

  /// The top bit keeps it apart from the variants of box tables.
  std::uint64_t hash() const {
    std::uint64_t bits = 0;
    const auto mix = [&](std::uint64_t word) {
      bits = std::rotl((bits ^ word) * 0x9e3779b97f4a7c15, 29);
    };
    mix(first);
    mix(count);
    for (std::size_t d = 0; d < rank; ++d) mix(strides[d] * kMaxAxes + order[d]);
    return bits | std::uint64_t{1} << 63;
  }
};

/// What the boxes that hold a key's points cover.
struct Outline {
  Key key{};
  std::size_t first_box = 0;
  std::size_t end_box = 0;
  std::int64_t low = std::numeric_limits<std::int64_t>::max();
  std::int64_t end = std::numeric_limits<std::int64_t>::min();
  std::int64_t rows = 0;
  mutable bool was_used = false;  ///< A channel launches one task at a time.
};

Outline outline_of(const BoxList& list, const Key& key) {
  Outline outline{key, list.box_of(key.first), list.box_of(key.first + key.count - 1) + 1};
  for (std::size_t box = outline.first_box; box < outline.end_box; ++box) {
    std::int64_t corner = 0;
    std::int64_t rows = 1;
    Span span;
    for (std::size_t d = 0; d < key.rank; ++d) {
      const std::int64_t extent = list.extents(box)[key.order[d]];
      corner += list.lo(box)[key.order[d]] * key.strides[d];
      span.sweep(key.strides[d], extent);
      rows *= d == 0 ? 1 : extent;
    }
    outline.low = std::min(outline.low, corner + span.low);
    outline.end = std::max(outline.end, corner + span.high + key.strides[0]);
    outline.rows += rows;
  }
  return outline;
}

void set_bits(std::byte* cells, std::uint64_t begin, std::uint64_t end) {
  while (begin < end) {
    const std::uint64_t count = std::min(end - begin, 64 - begin % 64);
    std::byte* const at = cells + begin / 64 * 8;
    std::uint64_t bits = 0;
    std::memcpy(&bits, at, sizeof bits);
    bits |= ~std::uint64_t{0} >> (64 - count) << (begin % 64);
    std::memcpy(at, &bits, sizeof bits);
    begin += count;
  }
}

std::vector<std::byte> draw(const BoxList& list, const Outline& outline) {
  const Key& key = outline.key;
  std::vector<std::byte> cells(((outline.end - outline.low + kStencilMargin) / 64 + 3) * 8);
  for (std::size_t box = outline.first_box; box < outline.end_box; ++box) {
    const std::int64_t* const extents = list.extents(box);
    const std::int64_t length = extents[key.order[0]];
    std::int64_t row = kStencilMargin - outline.low;
    for (std::size_t d = 0; d < key.rank; ++d) row += list.lo(box)[key.order[d]] * key.strides[d];
    std::int64_t place[kMaxAxes];
    std::fill_n(place, key.rank, 0);
    for (std::int64_t point = list.starts[box]; point < list.starts[box + 1]; point += length) {
      // The step may begin or end in the middle of a box.
      const std::int64_t begin = std::clamp<std::int64_t>(key.first - point, 0, length);
      const std::int64_t end = std::clamp<std::int64_t>(key.first + key.count - point, 0, length);
      set_bits(cells.data(), row + begin * key.strides[0], row + end * key.strides[0]);
      for (std::size_t d = 1; d < key.rank; ++d) {
        row += key.strides[d];
        if (++place[d] < extents[key.order[d]]) break;
        row -= place[d] * key.strides[d];
        place[d] = 0;
      }
    }
  }
  return cells;
}

}  // namespace

std::optional<Stencil> stencil_of(Launcher& launcher, const Job& job, int grain) {
  const Points& points = *job.points;
  const BoxList& list = *points.boxes;
  Key key{points.first, points.count, list.rank};
  for (std::size_t d = 0; d < list.rank; ++d) {
    key.order[d] = points.order[d];
    key.strides[d] = job.to.walk->per_coordinate[points.order[d]] / grain;
  }
  const auto outline = std::static_pointer_cast<const Outline>(launcher.remembered(
      points.boxes, key.hash(), [&] { return std::make_shared<Outline>(outline_of(list, key)); }));
  if (outline->key != key) return std::nullopt;

  const std::int64_t grains = outline->end - outline->low;
  const auto boxes = static_cast<std::int64_t>(outline->end_box - outline->first_box);
  if (grains >= kNarrowLimit / grain || grains / 8 > boxes * kTuning.stencil_bytes_per_box ||
      grains > points.count * key.strides[0] * kTuning.stencil_spread) {
    return std::nullopt;
  }
  if (!std::exchange(outline->was_used, true) &&
      outline->rows > boxes * kTuning.eagerly_drawn_rows) {
    return std::nullopt;
  }
  const void* const cells = launcher.resident(outline, 0, [&] { return draw(list, *outline); });
  return Stencil{static_cast<const std::uint32_t*>(cells), outline->low * grain, grains * grain,
                 outline->rows};
}

}  // namespace ferry::hip::walk
