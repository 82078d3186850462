#include "kernels/host/work.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "kernels/host/binning.h"
#include "kernels/host/boxes.h"
#include "kernels/host/effort.h"
#include "kernels/host/histogram.h"
#include "kernels/host/indirect.h"
#include "kernels/host/mover.h"
#include "kernels/host/ranges.h"
#include "kernels/host/records.h"
#include "kernels/host/sharing.h"
#include "kernels/host/slab.h"

namespace ferry::host {
namespace {

/// Whether two shares that ran at once could spoil each other's writes.
bool shares_collide(const Step& step) { return step.repeats && !(step.reduction && step.shared); }

/// Whether a scatter writes parts of lines, all over a target that one core's caches can hold.
/// Several threads would then spend longer passing lines to one another than one does on all of it.
bool is_crowded_scatter(const Step& step) {
  const auto* const indirect = std::get_if<Indirect>(&step.shape);
  if (indirect == nullptr || !indirect->scatter || indirect->scatter->ranges || step.shared)
    return false;
  const std::int64_t element = indirect->nest.element;
  const std::optional<Axes> loops = target_loops(*indirect);
  if (!loops || element == 0 || element > kLine / 2) return false;
  std::int64_t reach = element;
  for (const Axis& axis : *loops) reach += (axis.extent - 1) * std::abs(axis.to);
  return reach <=
         (step.repeats ? kSharing.serial_scatter_bytes : kSharing.serial_scatter_bytes / 4);
}

/// Whether the points of a scatter that have different addresses write different bytes.
bool points_are_apart(const Step& step) {
  const auto* const indirect = std::get_if<Indirect>(&step.shape);
  if (indirect == nullptr || !indirect->scatter) return false;
  // Only a reduction's destination may overlap itself, and only rows can then overlap in part.
  if (!step.reduction || indirect->nest.axes.empty()) return true;
  const std::optional<Axes> loops = target_loops(*indirect);
  if (!loops) return false;
  Block target{.element = indirect->nest.element};
  for (const Axis& axis : *loops) target.axes.push_back({axis.extent, 0, std::abs(axis.to)});
  target.simplify(false);
  return !target.overlaps_itself();
}

void move_nest(const Nest& nest, const Task& task, Portion portion, Mover& mover) {
  const Points* const points = points_of(*task.step);
  if (points != nullptr && points->boxes) return move_boxes(nest, *points, task, portion, mover);
  mover.move(block_of(nest, task), portion);
}

/// Moves the same portion of every nest, so that fields which share lines are visited together.
void move_nests(const Task& task, Portion portion, Mover& mover) {
  const auto* const table = std::get_if<Transpose>(&task.step->shape);
  if (table != nullptr && table->nests.size() > 1 && !table->nests[0].axes.empty()) {
    return move_records(*table, task, portion, mover);
  }
  for (const Nest& nest : nests_of(*task.step)) move_nest(nest, task, portion, mover);
}

/// Whether it is better for a share to take a few of the nests than a portion of each.
bool has_small_nests(const Step& step, std::int64_t shares) {
  constexpr std::int64_t kLeastPart = 2048;
  const std::int64_t nests = std::ssize(nests_of(step));
  return shares > 1 && nests > 1 && !std::holds_alternative<Transpose>(step.shape) &&
         step.bytes / shares < kLeastPart * nests;
}

/// Pairs, fills and transposes.
class DirectWork final : public Work {
 public:
  DirectWork(const Task& task, Resources& resources, std::int64_t threads)
      : task_(task), resources_(resources), shares_(share_count(effort(*task.step), threads)) {
    const Step& step = *task.step;
    if (!has_small_nests(step, shares_)) return;
    const std::span<const Nest> nests = nests_of(step);
    ends_.reserve(nests.size());
    std::int64_t end = 0;
    for (const Nest& nest : nests) {
      end += std::llround(effort(nest, step));
      ends_.push_back(end);
    }
  }

  Phase phase() const override {
    return shares_collide(*task_.step) ? Phase{.rounds = shares_} : Phase{.lanes = shares_};
  }

  void run(std::int64_t lane, std::int64_t round) override {
    const Portion portion{lane + round, lane + round + 1, shares_};
    ends_.empty() ? run_plain(task_, portion, resources_) : move_some_nests(portion);
  }

 private:
  /// Lays the nests end to end, and moves a portion of that.
  void move_some_nests(Portion portion) const {
    Mover mover(*task_.step, resources_.locks, &resources_.plans);
    const std::span<const Nest> nests = nests_of(*task_.step);
    const auto [begin, end] = portion.of(ends_.back());
    for (std::size_t n = std::ranges::upper_bound(ends_, begin) - ends_.begin(); n < ends_.size();
         ++n) {
      const std::int64_t start = n == 0 ? 0 : ends_[n - 1];
      const std::int64_t stop = ends_[n];
      if (start >= end) break;
      move_nest(nests[n], task_,
                {std::max(begin, start) - start, std::min(end, stop) - start, stop - start}, mover);
    }
  }

  const Task& task_;
  Resources& resources_;
  std::int64_t shares_;
  /// For many small nests, the effort up to the end of each. Otherwise empty.
  std::vector<std::int64_t> ends_;
};

/// First counts the entries of its ranges, if it has any, and then moves.
class IndirectWork final : public Work {
 public:
  IndirectWork(Task& task, const Indirect& step, Resources& resources, std::int64_t threads)
      : task_(task),
        step_(step),
        resources_(resources),
        threads_(threads),
        by_rounds_(shares_collide(*task.step) || is_crowded_scatter(*task.step)),
        counting_(range_effort(step) > 0),
        tally_(task) {
    for_each_directory([](RangeDirectory& directory, const Lookup&, const Ranges& ranges) {
      directory.reserve(ranges);
    });
    phase_ = counting_ ? Phase{share_count(range_effort(step), threads)} : moving_phase();
  }

  Phase phase() const override { return phase_; }

  void run(std::int64_t lane, std::int64_t round) override {
    const Portion of_lanes{lane, lane + 1, phase_.lanes};
    if (counting_) {
      return for_each_directory(
          [&](RangeDirectory& directory, const Lookup& lookup, const Ranges& ranges) {
            directory.count(lookup, ranges, task_, of_lanes);
          });
    }
    IndirectShare share{.portion = of_lanes,
                        .gather_directory = gather_directory_.starts(),
                        .scatter_directory = scatter_directory_.starts()};
    if (by_rounds_) {
      share.portion = {round, round + 1, phase_.rounds};
      share.lane = lane;
      share.lanes = phase_.lanes;
    }
    Mover mover(*task_.step, resources_.locks, &resources_.plans);
    tally_.add(move_indirect(step_, task_, share, mover));
  }

  bool next_phase() override {
    if (!counting_) return false;
    gather_directory_.total();
    scatter_directory_.total();
    counting_ = false;
    phase_ = moving_phase();
    return true;
  }

 private:
  template <class Visit>
  void for_each_directory(Visit visit) {
    const auto side = [&](RangeDirectory& directory, const std::optional<Lookup>& lookup) {
      if (lookup && lookup->ranges) visit(directory, *lookup, *lookup->ranges);
    };
    side(gather_directory_, step_.gather);
    side(scatter_directory_, step_.scatter);
  }

  Phase moving_phase() const {
    const Step& step = *task_.step;
    const std::int64_t shares = share_count(effort(step), threads_);
    if (!by_rounds_) return {.lanes = shares};
    const std::int64_t lanes = std::min(shares, most_threads(step, threads_));
    // A lane reads every index, so its rounds shrink less than its part of the writes does.
    return {.lanes = lanes, .rounds = divide_up(shares, std::min<std::int64_t>(lanes, 4))};
  }

  Task& task_;
  const Indirect& step_;
  Resources& resources_;
  std::int64_t threads_;
  /// Whether rounds, rather than lanes, share out the points.
  bool by_rounds_;
  bool counting_;
  Phase phase_;
  RangeDirectory gather_directory_;
  RangeDirectory scatter_directory_;
  BadTally tally_;
};

}  // namespace

void BadTally::add(BadPoints bad) {
  if (bad.count == 0 || !std::get<Indirect>(task_.step->shape).counts_bad) return;
  const std::lock_guard guard(lock_);
  task_.bad.first = task_.bad.count == 0 ? bad.first : std::min(task_.bad.first, bad.first);
  task_.bad.count += bad.count;
}

std::int64_t share_count(double nanoseconds, std::int64_t threads) {
  constexpr double kMostShares = 1 << 30;
  const auto count = [&](double share) {
    return static_cast<std::int64_t>(std::min(nanoseconds / share, kMostShares));
  };
  if (count(kSharing.least_part) <= threads) {
    return std::max<std::int64_t>(count(kSharing.least_part), 1);
  }
  const std::int64_t even = std::clamp<std::int64_t>(count(kSharing.least_split) / threads, 1,
                                                     kSharing.shares_per_thread);
  return std::max(even * threads, round_up(count(kSharing.most_share), threads));
}

const Nest* single_run(const Step& step) {
  const auto* const pairs = std::get_if<Pairs>(&step.shape);
  if (pairs == nullptr || step.reduction || pairs->nests.size() != 1 || pairs->points.boxes) {
    return nullptr;
  }
  return pairs->nests[0].axes.empty() ? pairs->nests.data() : nullptr;
}

std::unique_ptr<Work> divide(Task& task, Resources& resources, std::int64_t threads) {
  if (std::unique_ptr<Work> work = divide_as_histogram(task, resources, threads)) return work;
  if (shares_collide(*task.step) || is_crowded_scatter(*task.step)) {
    if (std::unique_ptr<Work> work = divide_into_bins(task, resources, threads)) return work;
  }
  if (const auto* indirect = std::get_if<Indirect>(&task.step->shape)) {
    return std::make_unique<IndirectWork>(task, *indirect, resources, threads);
  }
  return std::make_unique<DirectWork>(task, resources, threads);
}

bool is_plain(const Step& step, std::int64_t shares) {
  return !std::holds_alternative<Indirect>(step.shape) && !shares_collide(step) &&
         !has_small_nests(step, shares) &&
         std::ranges::all_of(nests_of(step), [](const Nest& nest) {
           return std::max(nest.from.slot, nest.to.slot) < kPlainSlots;
         });
}

void run_plain(const Task& task, Portion portion, Resources& resources) {
  Mover mover(*task.step, resources.locks, &resources.plans);
  move_nests(task, portion, mover);
}

void run_whole(Task& task, Resources& resources) {
  const auto* const indirect = std::get_if<Indirect>(&task.step->shape);
  if (indirect == nullptr) return run_plain(task, {}, resources);
  Mover mover(*task.step, resources.locks, &resources.plans);
  const BadPoints bad = move_indirect(*indirect, task, {}, mover);
  if (indirect->counts_bad) task.bad = bad;
}

std::int64_t most_threads(const Step& step, std::int64_t workers) {
  if (is_crowded_scatter(step)) return 1;
  if (!shares_collide(step)) return workers;
  return points_are_apart(step) ? std::min(workers, kSharing.most_scatter_lanes) : 1;
}

std::int64_t quickest_threads(const Step& step, double effort, Range threads) {
  const auto* const transpose = std::get_if<Transpose>(&step.shape);
  if (transpose == nullptr || transpose->nests.size() > 1 || threads.end <= threads.begin)
    return threads.end;
  const Nest& nest = transpose->nests[0];
  return quickest_threads(Block{.element = nest.element, .axes = nest.axes}, effort, threads);
}

}  // namespace ferry::host
