#include "runtime/model/boxes.h"

#include <algorithm>

#include "ferry/limits.h"
#include "runtime/model/arithmetic.h"
#include "runtime/model/refusal.h"

namespace ferry {

std::int64_t Box::volume() const {
  if (empty()) return 0;
  std::int64_t total = 1;
  for (const std::int64_t extent : extents) {
    if (__builtin_mul_overflow(total, extent, &total)) {
      runtime::refuse<Code::limit_exceeded>("the box ", *this, " has 2^63 points or more");
    }
  }
  return total;
}

bool Box::contains(const Box& other) const {
  for (std::size_t d = 0; d < rank(); ++d) {
    if (other.lo[d] < lo[d] || other.lo[d] + other.extents[d] > lo[d] + extents[d]) {
      return other.empty();
    }
  }
  return true;
}

Box intersection(const Box& a, const Box& b) {
  Box both = a;
  for (std::size_t d = 0; d < a.rank(); ++d) {
    both.lo[d] = std::max(a.lo[d], b.lo[d]);
    const std::int64_t end = std::min(a.lo[d] + a.extents[d], b.lo[d] + b.extents[d]);
    both.extents[d] = std::max<std::int64_t>(end - both.lo[d], 0);
  }
  return both;
}

}  // namespace ferry

namespace ferry::runtime {

std::ostream& operator<<(std::ostream& out, const Point& point) {
  out << '(';
  for (std::size_t d = 0; d < point.size(); ++d) out << (d == 0 ? "" : ", ") << point[d];
  return out << ')';
}

std::ostream& operator<<(std::ostream& out, const Box& box) {
  if (box.rank() == 0) return out << "()";
  for (std::size_t d = 0; d < box.rank(); ++d) {
    out << (d == 0 ? "[" : " x [") << box.lo[d] << ", " << box.lo[d] + box.extents[d] << ')';
  }
  return out;
}

void check_box(const Box& box, std::string_view name) {
  if (box.lo.size() != box.rank()) {
    refuse(name, " has the lower corner ", box.lo, " but the extents ", box.extents);
  }
  if (box.rank() > kMaxRank) {
    refuse<Code::limit_exceeded>(name, " has rank ", box.rank(), "; the limit is ", kMaxRank);
  }
  for (std::size_t d = 0; d < box.rank(); ++d) {
    if (box.extents[d] < 0) refuse(name, " has a negative extent: ", box.extents);
    if (box.lo[d] < -kMaxCoordinate || Wide{box.lo[d]} + box.extents[d] > kMaxCoordinate) {
      refuse<Code::limit_exceeded>(name, " with the lower corner ", box.lo, " and the extents ",
                                   box.extents, " has coordinates past 2^62");
    }
  }
}

Box dimensions(const Box& box, std::size_t begin, std::size_t end) {
  return {std::span(box.lo).subspan(begin, end - begin),
          std::span(box.extents).subspan(begin, end - begin)};
}

Box product(Box a, const Box& b) {
  a.lo.append(b.lo);
  a.extents.append(b.extents);
  return a;
}

Box hull(const Box& a, const Box& b) {
  Box around = a;
  for (std::size_t d = 0; d < a.rank(); ++d) {
    around.lo[d] = std::min(a.lo[d], b.lo[d]);
    around.extents[d] = std::max(a.lo[d] + a.extents[d], b.lo[d] + b.extents[d]) - around.lo[d];
  }
  return around;
}

std::vector<Box> subtract(const Box& box, std::vector<Box> holes) {
  struct Open {
    Box box;
    std::vector<Box> holes;
  };
  std::vector<Box> kept;
  std::vector<Open> open;
  const auto visit = [&](const Box& part, const std::vector<Box>& candidates) {
    if (part.empty()) return;
    std::vector<Box> inside;
    for (const Box& hole : candidates) {
      if (hole.contains(part)) return;
      if (Box cut = intersection(part, hole); !cut.empty()) inside.push_back(std::move(cut));
    }
    if (inside.empty()) {
      kept.push_back(part);
    } else {
      open.push_back({part, std::move(inside)});
    }
  };
  visit(box, holes);
  while (!open.empty()) {
    Box rest = std::move(open.back().box);
    holes = std::move(open.back().holes);
    open.pop_back();
    // Cutting around the middle hole about halves a sorted list.
    const Box& hole = holes[holes.size() / 2];
    for (std::size_t d = rest.rank(); d-- > 0;) {
      Box side = rest;
      side.extents[d] = hole.lo[d] - rest.lo[d];
      visit(side, holes);
      side.lo[d] = hole.lo[d] + hole.extents[d];
      side.extents[d] = rest.lo[d] + rest.extents[d] - side.lo[d];
      visit(side, holes);
      rest.lo[d] = hole.lo[d];
      rest.extents[d] = hole.extents[d];
    }
  }
  return kept;
}

void PackedBoxes::push_back(const Box& box) {
  if (++size_ > kMaxBoxes) {
    refuse<Code::limit_exceeded>("the points fall into more than ", kMaxBoxes, " boxes");
  }
  words_.insert(words_.end(), box.lo.begin(), box.lo.end());
  words_.insert(words_.end(), box.extents.begin(), box.extents.end());
}

std::shared_ptr<const BoxList> PackedBoxes::into_list() && {
  BoxList list{.rank = rank_, .words = std::move(words_), .starts = {0}};
  list.starts.reserve(size_ + 1);
  list.reach.assign(rank_, 0);
  for (std::size_t box = 0; box < size_; ++box) {
    std::int64_t points = 1;
    bool overflow = false;
    for (std::size_t d = 0; d < rank_; ++d) {
      overflow |= __builtin_mul_overflow(points, list.extents(box)[d], &points);
      list.reach[d] = std::max(list.reach[d], list.lo(box)[d] + list.extents(box)[d]);
    }
    if (overflow || __builtin_add_overflow(points, list.starts.back(), &points)) {
      refuse<Code::limit_exceeded>("the domain has 2^63 points or more");
    }
    list.starts.push_back(points);
  }
  return std::make_shared<const BoxList>(std::move(list));
}

}  // namespace ferry::runtime
