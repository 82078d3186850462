#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/host/locator.h"
#include "kernels/host/points.h"

namespace ferry::host {

/// Consecutive points along which both sides' walks are even.
struct Row {
  std::int64_t first = 0;  ///< The number of its first point.
  std::int64_t count = 0;
  Place from{};
  Place to{};
};

inline Place moved(Place place, Place step, std::int64_t steps) {
  return {place.data + steps * step.data, place.index + steps * step.index};
}

/// Goes through the points of one nest by rows.
class RowWalker {
 public:
  RowWalker(const Points& points, const Nest& nest, const std::optional<Lookup>& gather,
            const std::optional<Lookup>& scatter)
      : points_(points), from_walks_(nest.from_walk, gather), to_walks_(nest.to_walk, scatter) {
    const std::size_t fastest = points.order.empty() ? 0 : points.order[0];
    const auto stride = [&](const Walk& walk) { return stride_of(walk, fastest, 1); };
    from_step_ = from_walks_.place(stride);
    to_step_ = to_walks_.place(stride);
  }

  /// From one point of a row to the next.
  Place from_step() const { return from_step_; }
  Place to_step() const { return to_step_; }

  template <class Visit>
  void for_each_row(Range range, Visit visit) const {
    if (!points_.boxes || points_.order.empty()) {
      return visit({range.begin, range.end - range.begin, moved({}, from_step_, range.begin),
                    moved({}, to_step_, range.begin)});
    }
    for_each_box(points_, range, [&](const PointBox& box) {
      const std::int64_t length = box.extents[points_.order[0]];
      Counters lo;
      std::copy_n(box.lo, points_.order.size(), lo.begin());
      PointBox row{lo.data(), nullptr, box.first, length};
      const auto offset = [&](const Walk& walk) { return row.offset(walk); };
      for (; row.first < box.first + box.count; row.first += length) {
        visit({row.first, length, from_walks_.place(offset), to_walks_.place(offset)});
        for (const std::size_t d : std::span(points_.order).subspan(1)) {
          if (++lo[d] < box.lo[d] + box.extents[d]) break;
          lo[d] = box.lo[d];
        }
      }
    });
  }

 private:
  /// The walks of one side.
  struct Walks {
    const Walk& data;
    const Walk* index;

    Walks(const Walk& data_walk, const std::optional<Lookup>& lookup)
        : data(data_walk), index(lookup ? &lookup->walk : nullptr) {}

    template <class Offset>
    Place place(Offset offset) const {
      return {offset(data), index != nullptr ? offset(*index) : 0};
    }
  };

  const Points& points_;
  Walks from_walks_;
  Walks to_walks_;
  Place from_step_;
  Place to_step_;
};

}  // namespace ferry::host
