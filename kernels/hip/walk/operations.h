#pragma once

// The operations that steps are built from. Each takes one job, over all of its points.

#include <cstdint>
#include <span>

#include "ferry/reduction.h"
#include "kernels/hip/launcher.h"
#include "kernels/hip/walk/job.h"
#include "kernels/hip/walk/route.h"

namespace ferry::hip::walk {

/// The quickest way to cut a job that stores.
Route route_for_moving(const Launcher& launcher, const Job& job);
void move(Launcher& launcher, const Route& route);
/// Two quicker ways to move. Each does nothing, and returns false, unless it suits the job.
bool move_by_stencil(Launcher& launcher, const Job& job);
bool gather_by_bins(Launcher& launcher, const Route& route);
/// A scatter in which the last of the points with one destination wins.
void move_last_wins(Launcher& launcher, const Job& job);

/// A built-in reduction whose destination is reached once, by nobody else, with aligned values.
void reduce_exclusively(Launcher& launcher, const Job& job, const ReductionTable& table);
/// A quicker way for some of those. It does nothing, and returns false, unless it suits the job.
bool reduce_through_scratch(Launcher& launcher, const Job& job, const ReductionTable& table);
/// Any built-in reduction. Without `contended`, it takes no locks.
void reduce_atomically(Launcher& launcher, const Job& job, const ReductionTable& table,
                       bool contended);
/// The first and the last for many small jobs with aligned values and one constant, if any.
void reduce_bundle_exclusively(Launcher& launcher, std::span<const Job> jobs,
                               const ReductionTable& table);
void reduce_bundle_atomically(Launcher& launcher, std::span<const Job> jobs,
                              const ReductionTable& table);
void reduce_by_user(Launcher& launcher, const Job& job, const ReductionTable& table,
                    bool contended);

}  // namespace ferry::hip::walk
