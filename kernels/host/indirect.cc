#include "kernels/host/indirect.h"

#include <algorithm>
#include <array>
#include <functional>

#include "kernels/host/binning.h"
#include "kernels/host/point_mover.h"
#include "kernels/host/rows.h"
#include "kernels/host/strip_queue.h"

namespace ferry::host {
namespace {

/// Points whose addresses are worked out before any of them moves.
constexpr std::int64_t kBatch = 1024;

class IndirectMover {
 public:
  IndirectMover(const Indirect& step, const Task& task, const IndirectShare& share, Mover& mover)
      : step_(step),
        share_(share),
        mover_(mover),
        ordered_(task.step->repeats && !task.step->reduction),
        rows_(step.points, step.nest, step.gather, step.scatter),
        source_(step.gather, step.nest.from, task, share.gather_directory),
        destination_(step.scatter, step.nest.to, task, share.scatter_directory) {}

  BadPoints run() {
    // A few very wide points are shared out by their insides. Zeros would be cut differently from
    // data, which matters only if both can land on the same bytes.
    const bool by_points = share_.portion.splits_evenly(step_.points.count) ||
                           step_.nest.element == 0 || (step_.reads_zeros && step_.scatter);
    const Range range = (by_points ? share_.portion : Portion{}).of(step_.points.count);
    if (!by_points) inside_ = share_.portion;

    const auto from_stride = source_.stretch_stride(from_step_);
    const auto to_stride = destination_.stretch_stride(to_step_);
    if (from_stride && to_stride && by_points && share_.lanes == 1 && step_.nest.element != 0 &&
        std::ssize(step_.nest.axes) <= 1 && !step_.reads_zeros && volume(step_.nest.axes) <= 16) {
      move_by_stretches(range, *from_stride, *to_stride);
    } else {
      const IndexedKernel kernel = by_points ? indexed_kernel() : nullptr;
      rows_.for_each_row(range, [&](const Row& row) {
        kernel != nullptr&& row.count >= kLine ? move_indexed(row, kernel) : add_to_batch(row);
      });
      move_batch();
    }
    return share_.lane == 0 && inside_.begin == 0 ? bad_ : BadPoints{};
  }

 private:
  void note_bad(std::int64_t point, std::int64_t count) {
    if (bad_.count == 0) bad_.first = point;
    bad_.count += count;
  }

  /// Ranges move as runs, with no address worked out for each point.
  void move_by_stretches(Range range, std::int64_t from_stride, std::int64_t to_stride) {
    StripQueue queue(mover_, step_.nest.element, from_stride, to_stride);
    Odometer outer(step_.nest.axes);
    do {
      bad_ = {};
      rows_.for_each_row(range, [&](const Row& row) {
        for (std::int64_t done = 0; done < row.count;) {
          const Stretch from = source_.stretch(moved(row.from, from_step_, done), row.count - done);
          const Stretch to = destination_.stretch(moved(row.to, to_step_, done), from.count);
          if (from.address != nullptr && to.address != nullptr) {
            queue.push({to.address + outer.to(), from.address + outer.from(), to.count});
          } else {
            note_bad(row.first + done, to.count);
          }
          done += to.count;
        }
      });
      queue.flush();
    } while (outer.advance());
  }

  /// Null unless one side is a plain list of indices, the other is direct, and points are small.
  IndexedKernel indexed_kernel() const {
    const bool scatters = step_.scatter.has_value();
    if (step_.gather.has_value() == scatters || share_.lanes > 1 || volume(step_.nest.axes) > 4 ||
        !(scatters ? destination_.is_plain(to_step_) : source_.is_plain(from_step_))) {
      return nullptr;
    }
    return mover_.indexed_kernel(step_.nest.element, scatters);
  }

  /// A bad index hands the points that follow it to a batch, since more are likely to be bad.
  void move_indexed(const Row& row, IndexedKernel kernel) {
    const bool scatters = step_.scatter.has_value();
    for (std::int64_t done = 0; done < row.count;) {
      move_batch();
      const Place from = moved(row.from, from_step_, done);
      const Place to = moved(row.to, to_step_, done);
      Indexed job{.readable = row.count - done,
                  .scatters = scatters,
                  .prefetches = mover_.prefetches(),
                  .element = step_.nest.element};
      job.count = std::min(job.readable, 8 * kBatch);
      const Stretch source = source_.describe(from, from_step_, job);
      const Stretch destination = destination_.describe(to, to_step_, job);
      job.from_stride = source.stride;
      job.to_stride = destination.stride;
      const std::int64_t wanted = job.count;
      Odometer fields(step_.nest.axes);
      do {
        job.from = source.address + fields.from();
        job.to = destination.address + fields.to();
        job.count = kernel(job);
      } while (fields.advance());
      done += job.count;
      if (job.count == wanted) continue;
      const std::int64_t count = std::min(kBatch, row.count - done);
      add_to_batch({row.first + done, count, moved(row.from, from_step_, done),
                    moved(row.to, to_step_, done)});
      done += count;
    }
  }

  void add_to_batch(const Row& row) {
    for (std::int64_t done = 0; done < row.count;) {
      if (size_ == 0) first_ = row.first + done;
      const std::int64_t count = std::min(kBatch - size_, row.count - done);
      all_good_ &=
          source_.locate(moved(row.from, from_step_, done), from_step_, count, &from_[size_]);
      all_good_ &= destination_.locate(moved(row.to, to_step_, done), to_step_, count, &to_[size_]);
      size_ += count;
      done += count;
      if (size_ == kBatch) move_batch();
    }
  }

  void move_batch() {
    const bool zeros = !all_good_ && step_.reads_zeros;
    if (!all_good_) drop_bad();
    if (share_.lanes > 1) keep_own();
    if (step_.nest.element != 0) {
      zeros ? move_with_zeros() : move_at_points(part(0, size_), step_.nest.axes, inside_, mover_);
    }
    size_ = 0;
    all_good_ = true;
  }

  template <class Keep>
  void keep_if(Keep keep) {
    std::int64_t kept = 0;
    for (std::int64_t i = 0, size = size_; i < size; ++i) {
      const bool wanted = keep(i);
      from_[kept] = from_[i];
      to_[kept] = to_[i];
      kept += wanted ? 1 : 0;
    }
    size_ = kept;
  }

  /// A point that is to read zeros stays, with a null source.
  void drop_bad() {
    keep_if([&](std::int64_t i) {
      if (from_[i] == nullptr || to_[i] == nullptr) note_bad(first_ + i, 1);
      return to_[i] != nullptr && (from_[i] != nullptr || step_.reads_zeros);
    });
  }

  void keep_own() {
    keep_if([this, lane = share_.lane, lanes = share_.lanes](std::int64_t i) {
      return lane_of_page(to_[i], lanes) == lane;
    });
  }

  void move_with_zeros() {
    for (std::int64_t begin = 0, end = 0; begin < size_; begin = end) {
      const bool zeros = from_[begin] == nullptr;
      while (end < size_ && (from_[end] == nullptr) == zeros) ++end;
      if (zeros) {
        zero_at_points(part(begin, end), step_.nest.axes, inside_, mover_);
      } else if (ordered_) {
        move_at_points(part(begin, end), step_.nest.axes, inside_, mover_);
      }
    }
    if (ordered_) return;
    keep_if([&](std::int64_t i) { return from_[i] != nullptr; });
    move_at_points(part(0, size_), step_.nest.axes, inside_, mover_);
  }

  Singles part(std::int64_t begin, std::int64_t end) const {
    return {.to = to_.data() + begin,
            .from = from_.data() + begin,
            .count = end - begin,
            .element = step_.nest.element,
            .random_from = step_.gather.has_value(),
            .random_to = step_.scatter.has_value()};
  }

  const Indirect& step_;
  const IndirectShare& share_;
  Mover& mover_;
  bool ordered_;
  RowWalker rows_;
  Locator source_;
  Locator destination_;
  Place from_step_ = rows_.from_step();
  Place to_step_ = rows_.to_step();
  /// The portion of each point's nest that is moved.
  Portion inside_;
  BadPoints bad_;

  std::int64_t first_ = 0;  ///< The number of the batch's first point.
  std::int64_t size_ = 0;
  bool all_good_ = true;
  alignas(kLine) std::array<std::byte*, kBatch> from_;
  alignas(kLine) std::array<std::byte*, kBatch> to_;
};

}  // namespace

std::optional<Axes> target_loops(const Indirect& step) {
  if (!step.scatter) return {};
  const std::vector<Patch>& patches = step.scatter->target->patches;
  const Walk& walk = step.nest.to_walk;
  if (patches.size() != 1 || patches[0].blocking || walk.per_point != 0 ||
      std::ranges::any_of(walk.per_coordinate, std::identity{})) {
    return {};
  }
  Axes loops = step.nest.axes;
  for (std::size_t d = 0; d < patches[0].strides.size(); ++d) {
    loops.push_back({patches[0].bounds.extents[d], 0, patches[0].strides[d]});
  }
  return loops;
}

BadPoints move_indirect(const Indirect& step, const Task& task, const IndirectShare& share,
                        Mover& mover) {
  return IndirectMover(step, task, share, mover).run();
}

}  // namespace ferry::host
