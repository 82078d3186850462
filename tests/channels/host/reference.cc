#include "tests/channels/host/reference.h"

#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

namespace ferry::host::test {
namespace {

using Numbers = std::vector<std::int64_t>;

struct Visited {
  std::int64_t number;
  Numbers coordinates;

  std::int64_t offset(const Walk& walk) const {
    std::int64_t total = number * walk.per_point;
    for (std::size_t d = 0; d < walk.per_coordinate.size(); ++d) {
      total += coordinates[d] * walk.per_coordinate[d];
    }
    return total;
  }
};

Visited point_at(const Points& points, std::int64_t number) {
  if (!points.boxes) return {number, {}};
  const BoxList& list = *points.boxes;
  const std::size_t box = list.box_of(points.first + number);
  std::int64_t position = points.first + number - list.starts[box];
  Numbers coordinates(list.rank);
  for (const std::size_t d : points.order) {
    coordinates[d] = list.lo(box)[d] + position % list.extents(box)[d];
    position /= list.extents(box)[d];
  }
  return {number, coordinates};
}

/// A null source reads as zeros.
void move_loops(std::byte* to, const std::byte* from, const Nest& nest, std::size_t loops,
                const Combine& combine) {
  if (loops > 0) {
    const Axis& axis = nest.axes[loops - 1];
    for (std::int64_t i = 0; i < axis.extent; ++i) {
      move_loops(to + i * axis.to, from != nullptr ? from + i * axis.from : nullptr, nest,
                 loops - 1, combine);
    }
  } else if (combine) {
    constexpr std::array<std::byte, 64> kZeros{};
    combine(to, from != nullptr ? from : kZeros.data());
  } else if (from != nullptr) {
    std::memcpy(to, from, nest.element);
  } else {
    std::memset(to, 0, nest.element);
  }
}

Numbers read_numbers(const std::byte* address, Scalar scalar, std::size_t count) {
  Numbers numbers(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::byte* const at = address + i * size_of(scalar);
    numbers[i] = scalar == Scalar::int32    ? detail::load<std::int32_t>(at)
                 : scalar == Scalar::uint32 ? std::int64_t{detail::load<std::uint32_t>(at)}
                                            : detail::load<std::int64_t>(at);
    if (scalar == Scalar::uint64 && numbers[i] < 0) numbers[i] = INT64_MAX;
  }
  return numbers;
}

class Side {
 public:
  Side(const std::optional<Lookup>& lookup, Operand operand, const Walk& walk, const Task& task)
      : lookup_(lookup ? &*lookup : nullptr), operand_(operand), walk_(walk), task_(task) {
    if (lookup && lookup->ranges) list_entries(*lookup->ranges);
  }

  /// Null for a bad index.
  std::byte* address(const Visited& point) const {
    if (lookup_ == nullptr) return task_.address(operand_) + point.offset(walk_);
    const std::int64_t at = point.offset(lookup_->walk);
    std::byte* found = nullptr;
    if (!lookup_->ranges) {
      found = find(read_numbers(task_.address(lookup_->index) + at, lookup_->scalar, rank()));
    } else if (lookup_->ranges->first_entry + at < std::ssize(entries_)) {
      found = find(entries_[lookup_->ranges->first_entry + at]);
    }
    return found != nullptr ? found + operand_.offset + point.offset(walk_) : nullptr;
  }

 private:
  std::size_t rank() const { return lookup_->target->rank; }

  void list_entries(const Ranges& ranges) {
    for (std::int64_t r = 0; r < ranges.count; ++r) {
      const Numbers ends = read_numbers(task_.address(lookup_->index) + r * ranges.stride,
                                        lookup_->scalar, 2 * rank());
      Numbers index(ends.begin(), ends.begin() + std::ssize(ends) / 2);
      bool more = true;
      for (std::size_t d = 0; d < rank(); ++d) more = more && ends[d] <= ends[rank() + d];
      while (more) {
        entries_.push_back(index);
        std::size_t d = 0;
        for (; d < rank() && ++index[d] > ends[rank() + d]; ++d) index[d] = ends[d];
        more = d < rank();
      }
    }
  }

  std::byte* find(const Numbers& index) const {
    for (const Patch& patch : lookup_->target->patches) {
      const auto& [lo, extents] = patch.bounds;
      bool inside = true;
      for (std::size_t d = 0; d < rank(); ++d) {
        inside = inside && index[d] >= lo[d] && index[d] < lo[d] + extents[d];
      }
      if (!inside) continue;
      std::int64_t offset = 0;
      for (std::size_t d = 0; d < rank(); ++d) offset += (index[d] - lo[d]) * patch.strides[d];
      if (patch.blocking) {
        const auto [d, length, jump, phase, step] = *patch.blocking;
        offset +=
            jump * std::llround(std::floor(static_cast<double>(phase + step * (index[d] - lo[d])) /
                                           static_cast<double>(length)));
      }
      return task_.address(patch.corner) + offset;
    }
    return nullptr;
  }

  const Lookup* lookup_;
  Operand operand_;
  const Walk& walk_;
  const Task& task_;
  std::vector<Numbers> entries_;
};

void run_shape(const Indirect& step, Task& task, const Combine& combine) {
  const Side source(step.gather, step.nest.from, step.nest.from_walk, task);
  const Side destination(step.scatter, step.nest.to, step.nest.to_walk, task);
  for (std::int64_t n = 0; n < step.points.count; ++n) {
    const Visited point = point_at(step.points, n);
    const std::byte* const from = source.address(point);
    std::byte* const to = destination.address(point);
    if ((from == nullptr || to == nullptr) && step.counts_bad && task.bad.count++ == 0) {
      task.bad.first = n;
    }
    if (to != nullptr && (from != nullptr || step.reads_zeros) && step.nest.element != 0) {
      move_loops(to, from, step.nest, step.nest.axes.size(), combine);
    }
  }
}

template <class Shape>
void run_shape(const Shape& shape, Task& task, const Combine& combine) {
  Points points;
  if constexpr (requires { shape.points; }) points = shape.points;
  for (const Nest& nest : shape.nests) run_shape(Indirect{points, nest}, task, combine);
}

}  // namespace

void run_reference(Task& task, const Combine& combine) {
  std::visit([&](const auto& shape) { run_shape(shape, task, combine); }, task.step->shape);
}

}  // namespace ferry::host::test
