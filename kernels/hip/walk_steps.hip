// The entry points of the steps that go through the walker.

#include "kernels/hip/kernels.h"
#include "kernels/hip/walk/operations.h"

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
    } else {
      walk::move(launcher, walk::route_for_moving(launcher, job));
    }
  }
}

}  // namespace

void launch_sparse(Launcher& launcher, const Task& task) { store(launcher, task); }

void launch_indirect(Launcher& launcher, const Task& task) { store(launcher, task); }

void launch_reduction(Launcher& launcher, const Task& task) {
  const ReductionTable& table = *task.step->reduction;
  const bool contended = task.step->shared || task.step->repeats;
  for (walk::Job& job : walk::jobs_of(launcher, task)) {
    if (job.run == 0) {
      walk::move(launcher, walk::by_points(job));
    } else if (!table.built_in) {
      walk::reduce_by_user(launcher, job, table, contended);
    } else {
      job.lengthen_runs();
      if (contended || job.grain() < table.to_size) {
        walk::reduce_atomically(launcher, job, table, contended);
      } else {
        walk::reduce_exclusively(launcher, job, table);
      }
    }
  }
}

}  // namespace ferry::hip
