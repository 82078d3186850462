#include <algorithm>
#include <cstring>
#include <span>

#include "kernels/hip/walk/job.h"

namespace ferry::hip::walk {
namespace {

Address address_of(const Task& task, const Operand& operand) {
  return reinterpret_cast<Address>(task.address(operand));
}

/// OR of a walk's strides.
std::int64_t spread_of(const Walk& walk, const Points& points) {
  std::int64_t bits = walk.per_point;
  for (std::size_t d = 0; d < walk.per_coordinate.size(); ++d) {
    if (points.boxes->reach[d] > 1) bits |= walk.per_coordinate[d];
  }
  return bits;
}

std::int64_t anchor_of(const End& end) {
  return static_cast<std::int64_t>(end.base + (end.search ? end.search->addresses.low : 0));
}

Job job_of(const Points& points, const Nest& nest, Address from, Address to) {
  return {.points = &points,
          .from = {.base = from, .walk = &nest.from_walk},
          .to = {.base = to, .walk = &nest.to_walk},
          .run = nest.element,
          .axes = nest.axes};
}

std::vector<Job> jobs_of(const Task& task, const Points& points, const std::vector<Nest>& nests) {
  std::vector<Job> jobs;
  jobs.reserve(nests.size());
  for (const Nest& nest : nests) {
    jobs.push_back(job_of(points, nest, address_of(task, nest.from), address_of(task, nest.to)));
  }
  return jobs;
}

/// Puts a fill's value in the kernel's parameters, if it lies alike in every aligned word.
bool make_constant(Job& job, const std::byte* value) {
  const std::int64_t size = job.run;
  if (kWordBytes % size != 0 || (job.to_anchor() | job.to_spread()) % size != 0) return false;
  for (std::int64_t offset = 0; offset < kWordBytes; offset += size) {
    std::memcpy(reinterpret_cast<std::byte*>(&job.pattern) + offset, value, size);
  }
  job.constant = true;
  job.from.base = 0;
  return true;
}

void make_periodic(Launcher& launcher, Job& job, const std::byte* value) {
  std::vector<std::byte> cycle(job.run + kWordBytes);
  for (std::size_t i = 0; i < cycle.size(); ++i) cycle[i] = value[i % job.run];
  job.periodic = true;
  job.from.base = reinterpret_cast<Address>(launcher.upload(cycle));
}

std::vector<Job> fill_jobs(Launcher& launcher, const Task& task, const Fill& fill) {
  const ReductionTable* const reduction = task.step->reduction.get();
  std::vector<Job> jobs = jobs_of(task, fill.points, fill.nests);
  const void* uploaded = nullptr;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Job& job = jobs[i];
    const Operand& from = fill.nests[i].from;
    const bool is_uniform = std::all_of(job.axes.begin(), job.axes.end(),
                                        [](const Axis& axis) { return axis.from == 0; });
    const bool is_users = reduction != nullptr && !reduction->built_in;
    if (is_uniform && !is_users && make_constant(job, task.address(from))) continue;
    if (is_uniform && reduction == nullptr) {
      make_periodic(launcher, job, task.address(from));
      continue;
    }
    if (uploaded == nullptr) {
      uploaded =
          launcher.upload({task.bases[from.slot], static_cast<std::size_t>(fill.value_size)});
    }
    job.from.base = reinterpret_cast<Address>(uploaded) + from.offset;
  }
  return jobs;
}

Job indirect_job(Launcher& launcher, const Task& task, const Indirect& step) {
  const auto base = [&](const std::optional<Lookup>& lookup, const Operand& operand) {
    return lookup || step.nest.element == 0 ? static_cast<Address>(operand.offset)
                                            : address_of(task, operand);
  };
  Job job = job_of(step.points, step.nest, base(step.gather, step.nest.from),
                   base(step.scatter, step.nest.to));
  if (step.gather) job.from.search = prepare_search(launcher, task, *step.gather, step.points);
  if (step.scatter) job.to.search = prepare_search(launcher, task, *step.scatter, step.points);
  job.reads_zeros = step.reads_zeros;
  if (step.counts_bad) job.bad = launcher.bad_counter();
  return job;
}

}  // namespace

Span span_of(const Walk& walk, const Points& points) {
  Span span;
  span.sweep(walk.per_point, points.count);
  for (std::size_t d = 0; d < walk.per_coordinate.size(); ++d) {
    span.sweep(walk.per_coordinate[d], points.boxes->reach[d]);
  }
  return span;
}

void Job::lengthen_runs() {
  for (auto axis = axes.begin(); axis != axes.end();) {
    if (axis->to == run && (constant || axis->from == run)) {
      run *= axis->extent;
      axis = axes.erase(axis);
    } else {
      ++axis;
    }
  }
}

std::int64_t Job::point_stride(const End& end) const {
  const Walk& walk = *end.walk;
  return walk.per_point + (walk.per_coordinate.empty() ? 0 : walk.per_coordinate[points->order[0]]);
}

std::int64_t Job::to_point_spread() const {
  return spread_of(*to.walk, *points) | (to.search ? to.search->spread : 0);
}

std::int64_t Job::to_spread() const {
  std::int64_t bits = to_point_spread();
  for (const Axis& axis : axes) bits |= axis.to;
  return bits;
}

std::int64_t Job::to_anchor() const { return anchor_of(to); }

Span Job::to_points() const {
  const Span walked = span_of(*to.walk, *points);
  const std::int64_t width = to.search ? to.search->addresses.width() : 0;
  return {to_anchor() + walked.low, to_anchor() + walked.high + width};
}

int Job::grain() const {
  std::int64_t bits = run | to_anchor() | to_spread() | anchor_of(from) |
                      spread_of(*from.walk, *points) | (from.search ? from.search->spread : 0);
  for (const Axis& axis : axes) bits |= axis.from;
  return granule_of(bits);
}

std::vector<Job> jobs_of(Launcher& launcher, const Task& task) {
  static const Points one_point;
  const auto& shape = task.step->shape;
  if (const auto* pairs = std::get_if<Pairs>(&shape)) {
    return jobs_of(task, pairs->points, pairs->nests);
  }
  if (const auto* transpose = std::get_if<Transpose>(&shape)) {
    return jobs_of(task, one_point, transpose->nests);
  }
  if (const auto* fill = std::get_if<Fill>(&shape)) return fill_jobs(launcher, task, *fill);
  return {indirect_job(launcher, task, std::get<Indirect>(shape))};
}

}  // namespace ferry::hip::walk
