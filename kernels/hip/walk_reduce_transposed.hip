// A large transposed reduction of narrow values. One by one they would each take an access, so the
// dense kernels first transpose them into scratch, from where they are reduced a word at a time.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ferry/status.h"
#include "kernels/hip/dense.h"
#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/tuning.h"

namespace ferry::hip::walk {

bool reduce_through_scratch(Launcher& launcher, const Job& job, const ReductionTable& table) {
  if (job.is_indirect() || job.points->boxes || job.points->count != 1 || job.constant ||
      job.run > kTuning.widest_staged_value || job.run != table.to_size || job.axes.size() < 2 ||
      job.axes[0].to != job.run || job.axes[0].extent < kSectorBytes ||
      std::abs(job.axes[0].from) < kSectorBytes) {
    return false;
  }
  Nest copy{.to = {.slot = 1}, .element = job.run, .axes = job.axes};
  Job rest = job;
  std::int64_t bytes = job.run;
  for (std::size_t k = 0; k < job.axes.size(); ++k) {
    copy.axes[k].to = rest.axes[k].from = bytes;
    bytes *= job.axes[k].extent;
  }
  const Axis last = job.axes.back();
  const std::int64_t step_bytes = bytes / last.extent;
  const auto cache = static_cast<std::int64_t>(launcher.limits().l2_bytes);
  const std::int64_t most_steps = cache * kTuning.staged_caches / step_bytes;
  if (bytes < cache / kTuning.least_staged_cache_part || most_steps < 2) return false;

  const std::int64_t steps = divide_up(last.extent, divide_up(last.extent, most_steps));
  try {
    rest.from.base = reinterpret_cast<Address>(launcher.scratch(steps * step_bytes));
  } catch (const Error&) {
    return false;
  }
  std::byte* const bases[] = {reinterpret_cast<std::byte*>(job.from.base),
                              reinterpret_cast<std::byte*>(rest.from.base)};
  for (std::int64_t first = 0; first < last.extent; first += steps) {
    copy.from.offset = first * last.from;
    copy.axes.back().extent = rest.axes.back().extent = std::min(steps, last.extent - first);
    copy_nests({launcher, {.bases = bases}, {}}, {&copy, 1});
    Job round = rest;
    round.to.base += first * last.to;
    round.lengthen_runs();
    reduce_exclusively(launcher, round, table);
  }
  return true;
}

}  // namespace ferry::hip::walk
