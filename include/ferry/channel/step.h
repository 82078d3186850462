#pragma once

// What the planner hands to channels. Steps hold no addresses: a task supplies one for each slot.
// No step is empty, and none writes a byte that it reads. Unless it reduces or scatters, it writes
// each byte once. Any address may have any alignment.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "ferry/channel/box_list.h"
#include "ferry/layout.h"
#include "ferry/memory.h"
#include "ferry/reduction.h"
#include "ferry/scalar.h"

namespace ferry {

/// The most axes that a nest has, and the highest rank of a step's box list.
inline constexpr std::size_t kMaxAxes = 20;

/// The address `offset` bytes from the task's base number `slot`.
struct Operand {
  std::uint32_t slot = 0;
  std::int64_t offset = 0;

  friend bool operator==(const Operand&, const Operand&) = default;
};

/// One loop of a nest, with its byte stride on each side.
struct Axis {
  std::int64_t extent = 1;
  std::int64_t from = 0;
  std::int64_t to = 0;

  friend bool operator==(const Axis&, const Axis&) = default;
};

/// The points that a step visits, numbered from 0 to `count - 1`. With `boxes`, point `n` is number
/// `first + n` of the list, which goes box by box and, within a box, in `order`. Without, a point
/// has only its number. The default is a single point.
struct Points {
  std::int64_t count = 1;
  std::shared_ptr<const BoxList> boxes{};
  std::int64_t first = 0;
  std::vector<std::size_t> order{};  ///< The list's dimensions, fastest first.

  friend bool operator==(const Points&, const Points&) = default;
};

/// How an operand moves over `Points`: point `n`, with coordinates `x`, lies
/// `n * per_point + x . per_coordinate` bytes on.
struct Walk {
  std::int64_t per_point = 0;
  /// By the list's own dimension numbers. Empty without a list.
  std::vector<std::int64_t> per_coordinate{};

  friend bool operator==(const Walk&, const Walk&) = default;
};

/// An affine pair: at each point of its step, loops around a move of `element` contiguous bytes.
///
/// Axes come innermost first, sorted by `to`, which is never negative. Each has an extent of at
/// least 2, and none can merge with another or with the element. In a reduction the element is one
/// value, `to_size` bytes, so contiguous values show as an axis.
struct Nest {
  Operand from{};
  Operand to{};
  std::int64_t element = 0;
  std::vector<Axis> axes{};
  Walk from_walk{};
  Walk to_walk{};

  /// Bytes written at each point.
  std::int64_t bytes() const {
    std::int64_t total = element;
    for (const Axis& axis : axes) total *= axis.extent;
    return total;
  }
};

/// A batch of affine pairs. `points` is one point, or has boxes.
struct Pairs {
  Points points{};
  std::vector<Nest> nests{};
};

/// Pairs whose source is a constant: the task's slot points at `value_size` bytes of ordinary host
/// memory, whatever `Step::from` says. Source strides are 0, except along fields.
struct Fill {
  Points points{};
  std::vector<Nest> nests{};
  std::int64_t value_size = 0;
};

/// A move whose two sides are fastest along different axes, so that it pays to go by tiles.
///
/// With one nest, that is all. With several, it is a table of unlike fields between records and
/// arrays. The nests then have equal extents. On the record side they have one slot and equal
/// strides, and come in order of offset, all within one record of the least stride, which is
/// positive; the record may have padding. On the other side one axis, the same for all, is
/// contiguous. Often both are axis 0. Such a table never reduces.
struct Transpose {
  std::vector<Nest> nests{};
  bool records_in_source = false;
};

/// A box of an indirect side's target. The index `x` lies `(x - bounds.lo) . strides` bytes from
/// `corner`, plus the blocking's term.
struct Patch {
  Box bounds{};
  Operand corner{};
  Point strides{};
  std::optional<Blocking> blocking{};
};

/// The disjoint boxes that an index may point into. There may be none.
struct Target {
  std::size_t rank = 0;
  std::vector<Patch> patches{};
  BoxTree tree{};
};

/// A list of `count` inclusive ranges; see `View::at_ranges`.
struct Ranges {
  std::int64_t count = 0;
  std::int64_t stride = 0;
  std::int64_t first_entry = 0;
};

/// How one side of an indirect step finds its addresses.
///
/// A point's index is `target->rank` contiguous integers at `index` plus `walk`. With `ranges`,
/// `index` is the first range instead, and `first_entry` plus `walk` numbers an entry of the list
/// that the ranges stand for. The side's address is that of the index in its patch, plus the nest's
/// offset, walk and axes on that side; the nest's slot there is not used.
struct Lookup {
  Operand index{};
  Memory memory{};  ///< Of the index array.
  Scalar scalar = Scalar::int64;
  Walk walk{};
  std::optional<Ranges> ranges{};
  std::shared_ptr<const Target> target{};
};

/// A gather, a scatter or both. A point with a bad index on either side is not moved. An element
/// of 0 bytes moves nothing, and only counts bad indices.
struct Indirect {
  Points points{};
  Nest nest{};
  std::optional<Lookup> gather{};
  std::optional<Lookup> scatter{};
  bool counts_bad = false;   ///< Whether to report such points in `Task::bad`.
  bool reads_zeros = false;  ///< Whether a bad gather index reads zeros instead. It still counts.
};

struct Step {
  std::variant<Pairs, Transpose, Indirect, Fill> shape{};
  Memory from{};
  Memory to{};

  /// Null to store.
  std::shared_ptr<const ReductionTable> reduction{};
  /// Whether others may reduce into the destination meanwhile. Values then combine by atomics, or
  /// under a lock where their size or alignment rules those out.
  bool shared = false;
  /// Whether the step may reach one destination more than once. In a reduction all count; in a
  /// scatter the point with the highest number wins, whole.
  bool repeats = false;

  std::int64_t bytes = 0;           ///< Payload of this step.
  std::int64_t transfer_bytes = 0;  ///< Payload of its whole transfer, to judge what caches hold.
};

}  // namespace ferry
