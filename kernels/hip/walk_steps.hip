// The entry points of the steps that go through the walker.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "kernels/hip/kernels.h"
#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/tuning.h"

namespace ferry::hip {
namespace {

void store(Launcher& launcher, const Task& task) {
  for (walk::Job& job : walk::jobs_of(launcher, task)) {
    if (job.run == 0) {
      walk::move(launcher, walk::by_points(job));
      continue;
    }
    job.lengthen_runs();
    if (task.step->repeats && job.to.search && job.points->count > 1) {
      walk::move_last_wins(launcher, job);
    } else if (!walk::move_by_stencil(launcher, job)) {
      const walk::Route route = walk::route_for_moving(launcher, job);
      if (!walk::gather_by_bins(launcher, route)) walk::move(launcher, route);
    }
  }
}

/// Whether a job of a built-in reduction is small and plain enough to share a launch with `first`.
bool is_bundlable(const walk::Job& job, const walk::Job& first, std::int64_t size) {
  if (job.points->boxes || job.is_indirect() || job.grain() < size ||
      job.axes.size() > walk::kMostBundledLoops || job.constant != first.constant ||
      std::memcmp(&job.pattern, &first.pattern, sizeof job.pattern) != 0) {
    return false;
  }
  std::int64_t values = 1;
  for (const Axis& axis : job.axes) {
    // A destination that is reached many times needs a private copy.
    if (axis.to == 0 || std::max(std::abs(axis.from), axis.to) >= walk::kNarrowLimit / axis.extent)
      return false;
    values *= axis.extent;
  }
  return values <= walk::kTuning.bundled_values;
}

/// Runs the jobs that can share launches, and removes them.
void reduce_bundlable(Launcher& launcher, std::vector<walk::Job>& jobs, const ReductionTable& table,
                      bool contended) {
  const walk::Job first = jobs.front();
  const auto small = std::partition(jobs.begin(), jobs.end(), [&](const walk::Job& job) {
    return !is_bundlable(job, first, table.to_size);
  });
  if (jobs.end() - small < 2) return;
  const auto reduce = contended ? walk::reduce_bundle_atomically : walk::reduce_bundle_exclusively;
  reduce(launcher, {small, jobs.end()}, table);
  jobs.erase(small, jobs.end());
}

}  // namespace

void launch_sparse(Launcher& launcher, const Task& task) { store(launcher, task); }

void launch_indirect(Launcher& launcher, const Task& task) { store(launcher, task); }

void launch_reduction(Launcher& launcher, const Task& task) {
  launch_reductions(launcher, std::array{&task});
}

void launch_reductions(Launcher& launcher, std::span<const Task* const> tasks) {
  const Step& step = *tasks[0]->step;
  const ReductionTable& table = *step.reduction;
  const bool contended = step.shared || step.repeats;
  std::vector<walk::Job> jobs = walk::jobs_of(launcher, *tasks[0]);
  for (const Task* task : tasks.subspan(1)) {
    for (walk::Job& job : walk::jobs_of(launcher, *task)) jobs.push_back(std::move(job));
  }
  if (table.built_in && jobs.size() > 1) reduce_bundlable(launcher, jobs, table, contended);
  for (walk::Job& job : jobs) {
    if (job.run == 0) {
      walk::move(launcher, walk::by_points(job));
    } else if (!table.built_in) {
      walk::reduce_by_user(launcher, job, table, contended);
    } else {
      job.lengthen_runs();
      if (contended || job.grain() < table.to_size) {
        walk::reduce_atomically(launcher, job, table, contended);
      } else if (!walk::reduce_through_scratch(launcher, job, table)) {
        walk::reduce_exclusively(launcher, job, table);
      }
    }
  }
}

}  // namespace ferry::hip
