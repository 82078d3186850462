#include "runtime/planner/overlap.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "runtime/model/arithmetic.h"
#include "runtime/planner/nests.h"

namespace ferry::runtime {
namespace {

/// Asks whether a sum of strides, each taken a bounded number of times, can land in an interval.
class Search {
 public:
  /// Allows `stride` from `fewest` to `most` times.
  void add(std::int64_t stride, std::int64_t fewest, std::int64_t most) {
    start_ += stride * fewest;
    const auto same = std::ranges::find(terms_, stride, &Term::stride);
    if (same != terms_.end()) {
      same->times += most - fewest;
    } else if (stride != 0) {
      terms_.push_back({stride, most - fewest});
    }
  }

  bool may_reach(std::int64_t lowest, std::int64_t highest) {
    std::ranges::sort(terms_, {}, &Term::stride);
    std::int64_t reach = 0;
    std::int64_t divisor = 0;
    for (Term& term : terms_) {
      term.reach_below = reach;
      term.divisor = divisor = std::gcd(divisor, term.stride);
      reach += term.stride * term.times;
    }
    return descend(terms_.size(), lowest - start_, highest - start_);
  }

 private:
  struct Term {
    std::int64_t stride = 0;
    std::int64_t times = 0;
    std::int64_t reach_below = 0;  ///< The most that the smaller strides add.
    std::int64_t divisor = 0;      ///< Of this and the smaller strides.
  };

  bool descend(std::size_t count, std::int64_t lowest, std::int64_t highest) {
    if (count == 0) return lowest <= 0 && highest >= 0;
    const Term& term = terms_[count - 1];
    if (ceil_div(lowest, term.divisor) > floor_div(highest, term.divisor)) return false;
    const std::int64_t most = std::min(term.times, floor_div(highest, term.stride));
    for (auto times = std::max<std::int64_t>(ceil_div(lowest - term.reach_below, term.stride), 0);
         times <= most; ++times) {
      const std::int64_t taken = times * term.stride;
      if (--budget_ < 0 || descend(count - 1, lowest - taken, highest - taken)) return true;
    }
    return false;
  }

  detail::InlineVector<Term, 8> terms_;
  std::int64_t start_ = 0;
  std::int64_t budget_ = std::int64_t{1} << 22;
};

bool meet(const Nest& a, const Nest& b) {
  Search search;
  for (const Axis& axis : a.axes) search.add(axis.to, 0, axis.extent - 1);
  for (const Axis& axis : b.axes) search.add(axis.to, 1 - axis.extent, 0);
  const std::int64_t distance = b.to.offset - a.to.offset;
  return search.may_reach(distance - a.element + 1, distance + b.element - 1);
}

/// Widens the element of `record` to take in the later `field`, if that keeps all bytes distinct.
bool join(Nest& record, const Nest& field) {
  const std::int64_t start = field.to.offset - record.to.offset;
  if (field.to.slot != record.to.slot || start < record.element || field.axes != record.axes)
    return false;
  const std::int64_t narrow = std::exchange(record.element, start + field.element);
  if (!meets_itself(record)) return true;
  record.element = narrow;
  return false;
}

auto position(const Nest& nest) { return std::tuple(nest.to.slot, nest.to.offset); }

}  // namespace

bool meets_itself(const Nest& nest) {
  // Two places that share a byte differ in some outermost axis, which must step within the span
  // of the axes inside it.
  std::int64_t span = nest.element;
  for (std::size_t outer = 0; outer < nest.axes.size(); ++outer) {
    const Axis& axis = nest.axes[outer];
    if (axis.to < span) {
      Search search;
      search.add(axis.to, 1, axis.extent - 1);
      for (const Axis& inner : std::span(nest.axes).first(outer)) {
        search.add(inner.to, 1 - inner.extent, inner.extent - 1);
      }
      if (search.may_reach(1 - nest.element, nest.element - 1)) return true;
    }
    span += axis.to * (axis.extent - 1);
  }
  return false;
}

Footprint::Footprint(std::span<const Part> parts, std::span<const Placement> placements) {
  std::vector<Nest> nests;
  for (const Part& part : parts) {
    if (part.bounds.empty()) continue;
    for (Nest& nest : nests_between(part, part, {.element = part.field_size})) {
      simplify(nest, Element::grows);
      if (!placements.empty()) {
        nest.to = {placements[part.base].cluster, placements[part.base].offset + nest.to.offset};
      }
      nest.from = nest.to;
      nests.push_back(std::move(nest));
    }
  }
  std::ranges::sort(nests, {}, position);
  for (Nest& nest : nests) {
    std::int64_t end = nest.to.offset + nest.element;
    for (const Axis& axis : nest.axes) end += axis.to * (axis.extent - 1);
    if (!lattices_.empty() && absorb_adjacent(lattices_.back().nest, nest)) {
      lattices_.back().end = end;
    } else {
      lattices_.push_back({std::move(nest), end});
    }
  }
}

bool Footprint::overlaps_itself() const {
  auto record_end = lattices_.begin();
  for (auto a = lattices_.begin(); a != lattices_.end(); ++a) {
    if (a == record_end) {
      // The fields of one record need no comparing with one another.
      Nest record = a->nest;
      for (++record_end; record_end != lattices_.end() && join(record, record_end->nest);)
        ++record_end;
      if (meets_itself(a->nest)) return true;
    }
    const std::tuple end(a->nest.to.slot, a->end);
    for (auto b = record_end; b != lattices_.end() && position(b->nest) < end; ++b) {
      if (meet(a->nest, b->nest)) return true;
    }
  }
  return false;
}

bool Footprint::overlaps(const Footprint& other) const {
  // Of two lattices that meet, one starts within the span of the other.
  for (const auto& [outer, inner] : {std::pair(this, &other), std::pair(&other, this)}) {
    for (const Lattice& a : outer->lattices_) {
      const std::tuple end(a.nest.to.slot, a.end);
      auto b = std::ranges::lower_bound(inner->lattices_, position(a.nest), {},
                                        [](const Lattice& l) { return position(l.nest); });
      for (; b != inner->lattices_.end() && position(b->nest) < end; ++b) {
        if (meet(a.nest, b->nest)) return true;
      }
    }
  }
  return false;
}

}  // namespace ferry::runtime
