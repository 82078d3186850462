#include "harness/workload/array.h"

namespace ferry::harness {

Array::Array(const Storage& given, const std::vector<std::int64_t>& field_sizes)
    : storage(given), steps(Point::filled(given.box.rank(), 0)) {
  std::int64_t points = 1;
  for (const std::int64_t dimension : storage.order) {
    steps[dimension] = points;
    points *= storage.box.extents[dimension];
  }
  const std::int64_t record = std::reduce(field_sizes.begin(), field_sizes.end());
  size = points * record;

  std::int64_t next = start();
  for (const std::int64_t bytes : field_sizes) {
    fields.push_back({.start = next, .pitch = storage.interleaved ? record : bytes, .size = bytes});
    next += storage.interleaved ? bytes : bytes * points;
  }
}

Array Array::constant(std::size_t rank, const std::vector<std::int64_t>& field_sizes) {
  // With no dimension in the order, every step is 0.
  return {Storage{.box = Box::of(Point::filled(rank, 1))}, field_sizes};
}

std::int64_t Array::position(const Point& point) const {
  std::int64_t sum = 0;
  for (std::size_t d = 0; d < steps.size(); ++d) sum += (point[d] - storage.box.lo[d]) * steps[d];
  return sum;
}

}  // namespace ferry::harness
