#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <random>
#include <vector>

#include "ferry/box.h"

namespace ferry::conformance {

/// Draws that are the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// From `lowest` to `highest`, both included.
  std::int64_t between(std::int64_t lowest, std::int64_t highest) {
    return lowest +
           static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(highest - lowest + 1));
  }
  std::size_t below(std::size_t count) { return bits() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  std::vector<std::int64_t> permutation(std::size_t size) {
    std::vector<std::int64_t> order(size);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = size; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
    return order;
  }

 private:
  std::mt19937_64 engine_;
};

/// Visits the points of a box in a domain's order: dimension 0 fastest.
template <class Visit>
void for_each_point(const Box& box, Visit visit) {
  if (box.empty()) return;
  for (Point point = box.lo;;) {
    visit(std::as_const(point));
    std::size_t d = 0;
    for (; d < box.rank() && ++point[d] == box.lo[d] + box.extents[d]; ++d) point[d] = box.lo[d];
    if (d == box.rank()) return;
  }
}

inline bool holds(const Box& box, const Point& point) {
  for (std::size_t d = 0; d < box.rank(); ++d) {
    if (point[d] < box.lo[d] || point[d] >= box.lo[d] + box.extents[d]) return false;
  }
  return true;
}

}  // namespace ferry::conformance
