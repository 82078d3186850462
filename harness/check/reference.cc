#include "harness/check/reference.h"

#include <algorithm>
#include <cstring>

namespace ferry::harness {
namespace {

constexpr std::int64_t kTaskBytes = std::int64_t{1} << 20;
/// Boxes this small keep both sides of a transposition in the cache.
constexpr std::int64_t kLeafPoints = 16384;
/// How much longer they are kept along the destination's rows than across them.
constexpr double kRowBias = 16;

/// Evenly spaced elements on both sides.
struct Row {
  std::byte* to;
  const std::byte* from;
  std::int64_t size;
  std::int64_t count = 1;
  std::int64_t to_stride = 0;
  std::int64_t from_stride = 0;
};

[[gnu::always_inline]] inline void copy_elements(Row row, std::size_t size) {
  for (std::int64_t i = 0; i < row.count; ++i) {
    std::memcpy(row.to + i * row.to_stride, row.from + i * row.from_stride, size);
  }
}

void copy_row(const Row& row) {
  if (row.to_stride == row.size && row.from_stride == row.size) {
    std::memcpy(row.to, row.from, row.count * row.size);
    return;
  }
  switch (row.size) {  // A size known to the compiler saves a call an element.
    case 1: return copy_elements(row, 1);
    case 2: return copy_elements(row, 2);
    case 4: return copy_elements(row, 4);
    case 8: return copy_elements(row, 8);
    default: return copy_elements(row, row.size);
  }
}

void add_row(const Row& row) {
  for (std::int64_t i = 0; i < row.count; ++i) {
    auto* sums = reinterpret_cast<double*>(row.to + i * row.to_stride);
    const auto* terms = reinterpret_cast<const double*>(row.from + i * row.from_stride);
    for (std::size_t k = 0; k < row.size / sizeof(double); ++k) sums[k] += terms[k];
  }
}

/// The longest dimension of `box`, when `favoured` counts `weight` times over.
std::size_t longest_dimension(const Box& box, std::size_t favoured, double weight) {
  const auto length = [&](std::size_t d) {
    return static_cast<double>(box.extents[d] - 1) * (d == favoured ? weight : 1);
  };
  std::size_t longest = 0;
  for (std::size_t d = 1; d < box.rank(); ++d) {
    if (length(d) > length(longest)) longest = d;
  }
  return longest;
}

class Reference {
 public:
  Reference(const Geometry& geometry, HostArray from, HostArray to)
      : geometry_(geometry),
        from_(from),
        to_(to),
        move_(geometry.spec.sums() ? add_row : copy_row) {}

  /// Halves `box` until its parts have at most `points` points, and visits each.
  template <class Visit>
  void split(const Box& box, std::int64_t points, const Visit& visit) const {
    if (product(box.extents) <= points) return visit(box);
    const std::size_t d = longest_dimension(box, to_.array.storage.order[0], 1 / kRowBias);
    Box half = box;
    half.extents[d] /= 2;
    split(half, points, visit);
    half.lo[d] += half.extents[d];
    half.extents[d] = box.extents[d] - half.extents[d];
    split(half, points, visit);
  }

  void move_box(const Box& box) const {
    if (box.rank() == 0) return move_point(0, 0);
    const std::size_t along = longest_dimension(box, to_.array.storage.order[0], kRowBias);
    Box starts = box;
    starts.extents[along] = 1;
    Point point = box.lo;
    do {
      const std::int64_t to = to_.array.position(point);
      const std::int64_t from = from_.array.position(point);
      for (std::size_t field = 0; field < to_.array.fields.size(); ++field) {
        Row row = element(field, to, from);
        row.count = box.extents[along];
        row.to_stride = to_.array.steps[along] * to_.array.fields[field].pitch;
        row.from_stride = from_.array.steps[along] * from_.array.fields[field].pitch;
        move_(row);
      }
    } while (advance(point, starts));
  }

  void gather(const Box& box, const Indices& indices) const {
    const std::int64_t first = to_.array.position(box.lo);
    for (std::int64_t i = 0; i < box.extents[0]; ++i) {
      move_point(first + i, indices.positions[box.lo[0] + i]);
    }
  }

  /// Takes the points in order, but only those that land within `share` of the target.
  void scatter(Range share, const Indices& indices) const {
    for (const Box& box : geometry_.pieces) {
      const std::int64_t first = from_.array.position(box.lo);
      for (std::int64_t i = 0; i < box.extents[0]; ++i) {
        const std::int64_t to = indices.positions[box.lo[0] + i];
        if (to >= share.begin && to < share.end) move_point(to, first + i);
      }
    }
  }

 private:
  Row element(std::size_t field, std::int64_t to, std::int64_t from) const {
    return {.to = to_.slot + to_.array.fields[field].offset(to),
            .from = from_.slot + from_.array.fields[field].offset(from),
            .size = to_.array.fields[field].size};
  }

  void move_point(std::int64_t to, std::int64_t from) const {
    for (std::size_t field = 0; field < to_.array.fields.size(); ++field) {
      move_(element(field, to, from));
    }
  }

  const Geometry& geometry_;
  HostArray from_;
  HostArray to_;
  void (*move_)(const Row&);
};

}  // namespace

void apply_reference(const Geometry& geometry, const Indices& indices, HostArray from, HostArray to,
                     Team& team) {
  const Case& spec = geometry.spec;
  const Reference reference(geometry, from, to);
  if (spec.scatters()) {
    const std::int64_t positions = product(to.array.storage.box.extents);
    team.share(positions, 1 + positions / std::ssize(team), [&](auto begin, auto end) {
      reference.scatter({begin, end}, indices);
    });
    return;
  }

  const std::int64_t task_points = 1 + kTaskBytes / spec.record_size();
  std::vector<Box> tasks;
  for (const Box& piece : geometry.pieces) {
    reference.split(piece, task_points, [&](const Box& part) { tasks.push_back(part); });
  }
  const std::int64_t grain = 1 + std::ssize(tasks) / (1 + geometry.points / task_points);
  team.share(std::ssize(tasks), grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t task = begin; task < end; ++task) {
      reference.split(tasks[task], kLeafPoints, [&](const Box& leaf) {
        spec.gathers() ? reference.gather(leaf, indices) : reference.move_box(leaf);
      });
    }
  });
}

}  // namespace ferry::harness
