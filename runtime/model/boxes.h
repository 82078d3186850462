#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ferry/box.h"
#include "ferry/channel/box_list.h"

namespace ferry::runtime {

/// Refuses a box whose rank, extents or coordinates are out of range, calling it `name`.
void check_box(const Box& box, std::string_view name);

/// The dimensions of `box` from `begin` up to `end`.
Box dimensions(const Box& box, std::size_t begin, std::size_t end);
/// The dimensions of `a`, then those of `b`.
Box product(Box a, const Box& b);
/// The smallest box around two that are not empty.
Box hull(const Box& a, const Box& b);

/// Disjoint boxes that hold the points of `box` that are in none of `holes`.
std::vector<Box> subtract(const Box& box, std::vector<Box> holes);

/// Calls `body` with the rank, as a constant if it is low. A pass over many boxes then keeps what
/// it needs of each dimension in registers.
template <class Body>
void with_rank(std::size_t rank, Body body) {
  switch (rank) {
    case 1: return body(std::integral_constant<std::size_t, 1>());
    case 2: return body(std::integral_constant<std::size_t, 2>());
    case 3: return body(std::integral_constant<std::size_t, 3>());
    case 4: return body(std::integral_constant<std::size_t, 4>());
    default: return body(rank);
  }
}

/// Boxes of one rank, packed as in `BoxList::words`.
class PackedBoxes {
 public:
  explicit PackedBoxes(std::size_t rank) : rank_(rank) {}
  /// `rank` is not 0.
  PackedBoxes(std::size_t rank, std::vector<std::int64_t> words)
      : rank_(rank), size_(words.size() / (2 * rank)), words_(std::move(words)) {}

  std::size_t rank() const { return rank_; }
  std::size_t size() const { return size_; }
  std::span<const std::int64_t> words(std::size_t box) const {
    return {words_.data() + 2 * rank_ * box, 2 * rank_};
  }
  Box operator[](std::size_t box) const {
    return {words(box).first(rank_), words(box).last(rank_)};
  }
  void push_back(const Box& box);
  /// Orders the boxes by lower corner, the last dimension most significant. None is negative.
  void sort();
  /// Joins sorted boxes of rank 1 that overlap or touch.
  void merge_runs();
  /// The boxes must meet the terms of `BoxList`.
  std::shared_ptr<const BoxList> into_list() &&;

 private:
  std::size_t rank_;
  std::size_t size_ = 0;
  std::vector<std::int64_t> words_;
};

/// The deleter of `Domain::boxes`. Plans share `list` instead, so that the domain's own pointer
/// expires with the last copy of the domain.
struct DomainsShare {
  std::shared_ptr<const BoxList> list;

  void operator()(const BoxList* /*same*/) { list.reset(); }
};

inline Box box_at(const BoxList& list, std::size_t box) {
  return {std::span(list.lo(box), list.rank), std::span(list.extents(box), list.rank)};
}

}  // namespace ferry::runtime
