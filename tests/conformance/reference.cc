// What a case must do, one point and one field at a time.

#include <cstring>

#include "tests/conformance/case.h"

namespace ferry::conformance {

void Case::move(const Point& from, const Point& to) {
  for (std::size_t field = 0; field < to_sizes_.size(); ++field) {
    const Location source = from_.locate(from, field);
    const Location destination = to_.locate(to, field);
    if (destination.region == nullptr) continue;
    if (source.bad_index && transfer_.on_bad_index != BadIndex::zero) continue;
    const auto size = static_cast<std::size_t>(from_sizes_[field]);
    if (source.region == nullptr) value_.assign(size, std::byte{0});
    const std::byte* value = source.region != nullptr ? source.before() : value_.data();
    if (!combiner_) {
      std::memcpy(destination.after(), value, size);
      continue;
    }
    for (std::int64_t i = 0; i < to_sizes_[field] / combiner_->to_size; ++i) {
      combiner_->apply(destination.after() + i * combiner_->to_size,
                       value + i * combiner_->from_size);
    }
  }
}

void Case::run_reference() {
  const Box all = Box::of(std::span(std::as_const(extents_)).first(point_rank_));
  const Box rows = Box::of(std::span(std::as_const(extents_)).subspan(point_rank_));
  std::vector<bool> chosen(static_cast<std::size_t>(all.volume()));
  for (const Box& box : boxes_) {
    for_each_point(box, [&](const Point& point) {
      std::int64_t number = 0;
      for (std::size_t d = point.size(); d-- > 0;) number = number * all.extents[d] + point[d];
      chosen[static_cast<std::size_t>(number)] = true;
    });
  }
  const auto in_side = [&](Point point, const Point& row, const Side& side, std::int64_t offset) {
    point.append(row);
    for (std::size_t d = 0; d < point.size() && !side.is_constant(); ++d) {
      point[d] += side.bounds().lo[d] + (d == 0 ? offset : 0);
    }
    return point;
  };
  std::size_t number = 0;
  std::int64_t position = 0;
  for_each_point(all, [&](const Point& point) {
    if (!chosen[number++]) return;
    for_each_point(rows, [&](const Point& row) {
      const Point from = in_side(point, row, from_.side, from_offset_);
      const Point to = in_side(point, row, to_.side, to_offset_);
      move(from, to);
      if (!some_bad_ || row != rows.lo) return;
      if (bad_count_ == 0) first_bad_ = position;
      bad_count_ +=
          (from_.locate(from, 0).bad_index ? 1 : 0) + (to_.locate(to, 0).bad_index ? 1 : 0);
    });
    ++position;
  });
}

std::string Case::check_untouched() const {
  std::string wrong;
  for (const Region& region : maker_.regions) wrong += region.compare(region.before);
  return wrong.empty() ? wrong : "FERRY_SEED=" + std::to_string(seed_) + " wrote: " + wrong;
}

std::string Case::check(const Status& status) const {
  std::string wrong;
  const bool must_fail = bad_count_ != 0 && transfer_.on_bad_index == BadIndex::fail;
  if (must_fail && !(has_window_ && status.ok())) {
    const std::string position = "position " + std::to_string(first_bad_) + " ";
    if (status.code() != Code::bad_index || !status.destination_unspecified() ||
        !status.message().starts_with(std::to_string(bad_count_) + " ind") ||
        status.message().find(position) == std::string::npos) {
      wrong = "expected " + std::to_string(bad_count_) + " bad indices from " + position +
              "but got \"" + status.message() + '"';
    }
  } else if (!status.ok()) {
    wrong = "it failed: " + status.message();
  } else {
    for (const Region& region : maker_.regions) wrong += region.compare(region.after);
  }
  if (wrong.empty()) return wrong;
  return "FERRY_SEED=" + std::to_string(seed_) + " FERRY_CASES=1: " + wrong;
}

}  // namespace ferry::conformance
