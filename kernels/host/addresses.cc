#include "kernels/host/addresses.h"

namespace ferry::host {

PointLocator::PointLocator(const Indirect& step, const Task& task)
    : rows_(step.points, step.nest, step.gather, step.scatter),
      source_(step.gather, step.nest.from, task, {}),
      destination_(step.scatter, step.nest.to, task, {}) {}

void PointLocator::locate(Range points, std::byte** from, std::byte** to, BadPoints& bad) {
  bool all_good = true;
  rows_.for_each_row(points, [&](const Row& row) {
    const std::int64_t at = row.first - points.begin;
    all_good &= source_.locate(row.from, rows_.from_step(), row.count, from + at);
    all_good &= destination_.locate(row.to, rows_.to_step(), row.count, to + at);
  });
  for (std::int64_t i = 0; !all_good && i < points.end - points.begin; ++i) {
    if (from[i] != nullptr && to[i] != nullptr) continue;
    if (bad.count++ == 0) bad.first = points.begin + i;
  }
}

}  // namespace ferry::host
