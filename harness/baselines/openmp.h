#pragma once

#include <omp.h>

#include "harness/baselines/baseline.h"
#include "harness/support/team.h"

namespace ferry::harness {

/// With a CPU for each OpenMP thread: two that spin on one would lose whole time slices.
/// OMP_PROC_BIND would confine the rest of the program to one CPU, so this comes after the set-up.
inline Way pinned(Way way) {
  return [way = std::move(way)](const Job& job) {
    const std::vector<int> cpus = allowed_cpus();
#pragma omp parallel
    pin_to(cpus[omp_get_thread_num() % cpus.size()]);
    return way(job);
  };
}

}  // namespace ferry::harness
