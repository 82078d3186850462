#pragma once

// What the walking kernel is told. Its work is a row of numbered items, each a word or a slot of
// one point. An item's number splits, from fastest to slowest, into the inner loops, the point,
// the pass and the outer loops.
//
// `Offset` is `std::uint32_t` or `std::uint64_t`. Offsets wrap around, and count as signed when
// they are added to an address.

#include <cstdint>

#include "ferry/channel/step.h"
#include "ferry/device/divider.h"
#include "ferry/limits.h"
#include "kernels/hip/launcher.h"
#include "kernels/hip/words.h"

namespace ferry::hip::walk {

using Address = std::uintptr_t;

/// Loops of a nest that shares its launch with others.
inline constexpr std::size_t kMostBundledLoops = 4;

/// Counts and offsets under this fit 32 bits, with room for the ragged ends of runs and tiles.
inline constexpr std::int64_t kNarrowLimit = (std::int64_t{1} << 31) - (1 << 20);

/// A slot is the part of a run of bytes that falls in one aligned word of the destination.
/// This is how many slots cover `length` bytes that start at most `slack` bytes into a word.
template <class Number>
FERRY_HOST_DEVICE constexpr Number slots_of(Number length, Number slack) {
  return (length + slack + (kWordBytes - 1)) / kWordBytes;
}

/// Finds the interval that holds a position, among intervals that lie back to back.
template <class Start>
struct Directory {
  /// Stands for `1 << shift` positions.
  struct alignas(8) Granule {
    std::uint32_t interval;  ///< The one that holds its first position.
    std::uint32_t marks;     ///< If `marked`, a bit for each later position that starts one.
  };
  static constexpr int kMarkedShift = 5;

  const Granule* granules = nullptr;
  const Start* starts = nullptr;  ///< Searched unless `marked`.
  std::uint32_t starts_stride = 1;
  int shift = 0;
  bool marked = false;
};

/// How far a step of one moves each of the four operands.
template <class Offset>
struct alignas(16) Strides {
  Offset from = 0;
  Offset to = 0;
  Offset gather = 0;
  Offset scatter = 0;
};

/// A box list on the device. Its positions are points or, if `point_bytes` is set, the slots of
/// whole rows.
template <class Offset>
struct Boxes {
  /// A box has `rank + 1` of these: its first position and its first point, and then the lower
  /// coordinate and the extent of each dimension.
  struct alignas(2 * sizeof(Offset)) Entry {
    Offset first;
    Offset second;
  };

  Directory<Offset> directory{};
  const Entry* entries = nullptr;
  int rank = 0;
  Offset point_bytes = 0;
  Offset slack = 0;
  Offset first_point = 0;  ///< The number in the list of the step's point 0.
  Offset point_count = 0;
  std::uint32_t order[kMaxAxes] = {};
  Strides<Offset> strides[kMaxAxes] = {};  ///< In `order`.
};

/// How to read an index array or a list of ranges.
struct Indices {
  Address base = 0;
  int rank = 0;
  bool wide = false;
  bool is_signed = false;
  bool aligned = false;
  bool ranges = false;
  std::int64_t range_stride = 0;
};

/// Numbers the entries that a list of ranges stands for.
struct RangeTable {
  Directory<std::uint64_t> directory{};  ///< Its position 0 is entry `lowest_entry`.
  std::uint64_t lowest_entry = 0;
  std::uint64_t first_entry = 0;
  std::uint32_t count = 0;
};

/// A target's patches on the device.
struct PatchTable {
  /// A patch's row of `shapes` is this, then `rank` strides.
  struct Blocks {
    std::int64_t dimension, length, jump, phase, step;
  };
  static constexpr int kBlocksWords = sizeof(Blocks) / sizeof(std::int64_t);

  const std::int64_t* tree = nullptr;  ///< The words of a `BoxTree`.
  std::int64_t nodes = 0;
  const std::int64_t* shapes = nullptr;
  const Address* corners = nullptr;  ///< Null if there is only one.
};

enum class Finding : std::uint8_t { none, one_patch, tree };

/// One side's way from a point to an address.
template <class Offset>
struct Finder {
  struct Dimension {
    std::int64_t lo;
    Offset extent;
    Offset stride;
  };

  Finding kind = Finding::none;
  Indices indices{};
  RangeTable ranges{};
  PatchTable patches{};
  Address corner = 0;
  Dimension dimensions[kMaxRank] = {};
};

/// Each pass takes only the points whose destination falls in its own part.
struct Parts {
  Address low = 0;
  std::uint64_t bytes = 0;  ///< 0 for a single pass.
};

template <class Offset>
struct Loop {
  device::Divider<Offset> extent{};
  Offset from = 0;
  Offset to = 0;
  Offset along = 0;  ///< Its stride within a run of slots, or along the one ragged axis.
};

template <class Offset>
struct Walker {
  Offset first_item = 0;
  Offset end_item = 0;
  /// Bases, or offsets from the index's address on an indirect side.
  Address from = 0;
  Address to = 0;
  bool constant = false;  ///< Whether there is no source, and the operation holds the value.
  bool reads_zeros = false;
  bool backwards = false;  ///< Whether the first blocks take the last items.
  Offset length = 1;       ///< The limit of `Loop::along`.

  int inner_loops = 0;
  int all_loops = 0;
  /// Each thread runs this loop itself, to find a point's addresses only once.
  Axis repeat{};

  Offset items_per_point = 1;  ///< Of the inner loops.
  Offset first_position = 0;
  device::Divider<Offset> positions{};
  device::Divider<Offset> passes{};
  Parts parts{};
  Strides<Offset> per_point{};

  BadCounter* bad = nullptr;
  const std::uint8_t* dropped = nullptr;  ///< If set, a flag for each position.

  Loop<Offset> loops[kMaxAxes + 2] = {};
  Boxes<Offset> boxes{};
  Finder<Offset> gather{};
  Finder<Offset> scatter{};
};

enum class ListKind : std::uint8_t { gather, gather_ranges, scatter };

/// A walker for the shapes that `list.h` takes. The grid's height is the passes, and its depth the
/// fields. Counts and strides have 32 bits, but their products 64.
struct List {
  static constexpr int kMostRank = 4;
  static constexpr int kSamples = 3;

  template <class Stride>
  struct Both {
    Stride target;
    Stride direct;
  };
  struct Dimension {
    std::int64_t lo;
    std::uint32_t extent;
    std::int32_t stride;
  };

  ListKind kind = ListKind::gather;
  bool backwards = false;
  bool reads_zeros = false;
  std::uint32_t items = 0;
  std::uint32_t fields = 1;
  std::uint32_t passes = 1;

  Address target = 0;
  Address direct = 0;
  std::int32_t index_stride = 0;
  std::int32_t direct_stride = 0;
  device::Divider<std::uint32_t> words{};  ///< Items of one point.
  Both<std::int32_t> word_strides{};
  Both<std::int64_t> field_strides{};
  Axis repeat{};

  Address part_low = 0;
  std::uint32_t part_bytes = 0;
  std::uint32_t prefetched_bytes = 0;  ///< Of each part.
  bool streams_indices = false;
  /// The points between samples of the indices, or 0 for none; and how close counts as near.
  std::uint32_t sample_spacing = 0;
  std::uint32_t near_step = 0;

  std::uint64_t first_point = 0;
  BadCounter* bad = nullptr;
  const std::uint8_t* dropped = nullptr;

  Indices indices{};
  RangeTable ranges{};
  Dimension dimensions[kMostRank] = {};
};

/// What the walker hands to an operation for each item.
template <class Offset>
struct Site {
  Address from = 0;  ///< The word or, for a slot, the start of its run.
  Address to = 0;
  Offset along = 0;  ///< For a slot, `kWordBytes` times its number in the run.
  Offset begin = 0;  ///< For a slot, the bytes of the run that are to be moved.
  Offset end = 0;
  Offset position = 0;  ///< From `Walker::first_position`.
  Offset item = 0;      ///< From `Walker::first_item`.
  bool live = false;
  bool sourced = false;  ///< If not, the operation's constant stands for the source.
};

}  // namespace ferry::hip::walk
