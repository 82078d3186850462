#include "runtime/model/boxes.h"

#include <algorithm>
#include <array>

#include "ferry/channel/step.h"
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

void PackedBoxes::merge_runs() {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < words_.size(); at += 2) {
    const std::int64_t lo = words_[at];
    const std::int64_t extent = words_[at + 1];
    if (kept != 0 && lo <= words_[kept - 2] + words_[kept - 1]) {
      words_[kept - 1] = std::max(words_[kept - 1], lo + extent - words_[kept - 2]);
    } else {
      words_[kept++] = lo;
      words_[kept++] = extent;
    }
  }
  words_.resize(kept);
  size_ = kept / 2;
}

std::shared_ptr<const BoxList> PackedBoxes::into_list() && {
  // A list may live long, and plans are weighed by its size.
  if (words_.size() < words_.capacity() / 2) words_.shrink_to_fit();
  BoxList list{
      .rank = rank_, .words = std::move(words_), .starts = std::vector<std::int64_t>(size_ + 1)};
  with_rank(rank_, [&](auto rank) {
    std::array<std::int64_t, kMaxAxes> reach{};
    std::int64_t total = 0;
    bool overflow = false;
    const std::int64_t* box = list.words.data();
    for (std::int64_t& next : std::span(list.starts).subspan(1)) {
      std::int64_t points = 1;
      for (std::size_t d = 0; d < rank; ++d) {
        overflow |= __builtin_mul_overflow(points, box[rank + d], &points);
        reach[d] = std::max(reach[d], box[d] + box[rank + d]);
      }
      overflow |= __builtin_add_overflow(total, points, &total);
      next = total;
      box += 2 * rank;
    }
    if (overflow) refuse<Code::limit_exceeded>("the domain has 2^63 points or more");
    list.reach.assign(reach.begin(), reach.begin() + rank);
  });
  return std::make_shared<const BoxList>(std::move(list));
}

}  // namespace ferry::runtime
