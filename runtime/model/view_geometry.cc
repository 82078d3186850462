// The views of a view's points.

#include <algorithm>

#include "ferry/limits.h"
#include "ferry/view.h"
#include "runtime/model/arithmetic.h"
#include "runtime/model/boxes.h"
#include "runtime/model/parts.h"
#include "runtime/model/permutation.h"

namespace ferry {
namespace {

using namespace runtime;

void check_rank(const Box& box, std::string_view name, const View& view) {
  check_box(box, name);
  if (view.bases().empty()) refuse("the view is empty: it was never given an array");
  if (box.rank() != view.rank()) {
    refuse(name, " has rank ", box.rank(), ", but the view has rank ", view.rank());
  }
}

AffineMap identity_map(std::size_t rank) {
  const Point zeros = Point::filled(rank, 0);
  AffineMap map{std::vector<Point>(rank, zeros), zeros};
  for (std::size_t d = 0; d < rank; ++d) map.matrix[d][d] = 1;
  return map;
}

/// One old coordinate as a function of the new ones, over a box that is not empty.
struct Row {
  Wide at_corner = 0;
  Wide lowest = 0;
  Wide highest = 0;
  std::size_t inputs = 0;  ///< New coordinates that change it within the box.
  std::size_t input = 0;
};

Row row_of(const AffineMap& map, std::size_t old_dimension, const Box& box) {
  // Far past any valid coordinate, and small enough that sixteen terms cannot overflow.
  const auto bounded = [&](Wide term) {
    if (magnitude(term) >> 100 != 0) refuse("row ", old_dimension, " of the map overflows");
    return term;
  };
  Row row{.at_corner = map.offset[old_dimension]};
  for (std::size_t d = 0; d < box.rank(); ++d) {
    const Wide factor = map.matrix[old_dimension][d];
    const Wide reach = bounded(factor * (box.extents[d] - 1));
    row.at_corner += bounded(factor * box.lo[d]);
    (reach < 0 ? row.lowest : row.highest) += reach;
    if (reach != 0) {
      ++row.inputs;
      row.input = d;
    }
  }
  row.lowest += row.at_corner;
  row.highest += row.at_corner;
  return row;
}

void require_one_input(const Row& row, std::size_t dimension) {
  if (row.inputs > 1) {
    refuse<Code::unsupported>("the view has pieces or blocks along dimension ", dimension,
                              ", so row ", dimension, " of the map may have only one factor");
  }
}

/// The points of `box` that `map` takes into `old`, or nothing.
std::optional<Box> preimage(const Box& old, Box box, const AffineMap& map) {
  if (old.empty() || box.empty()) return {};
  for (std::size_t d = 0; d < old.rank(); ++d) {
    const Row row = row_of(map, d, box);
    const Wide first = old.lo[d];
    const Wide last = first + old.extents[d] - 1;
    if (row.lowest >= first && row.highest <= last) continue;
    if (row.highest < first || row.lowest > last) return {};
    require_one_input(row, d);
    const Wide factor = map.matrix[d][row.input];
    const Wide near = factor > 0 ? first - row.at_corner : row.at_corner - last;
    const Wide begin = std::max<Wide>(ceil_div(near, magnitude(factor)), 0);
    const Wide end = std::min<Wide>(floor_div(near + last - first, magnitude(factor)) + 1,
                                    box.extents[row.input]);
    if (begin >= end) return {};
    box.lo[row.input] += static_cast<std::int64_t>(begin);
    box.extents[row.input] = static_cast<std::int64_t>(end - begin);
  }
  return box;
}

/// The part over `box`, all of which `map` takes into the part's bounds.
Part remapped(Part part, const Box& box, const AffineMap& map) {
  Point strides = Point::filled(box.rank(), 0);
  Box corner = Box::of(Point::filled(part.bounds.rank(), 1));
  for (std::size_t old = 0; old < corner.rank(); ++old) {
    corner.lo[old] = static_cast<std::int64_t>(row_of(map, old, box).at_corner);
    for (std::size_t d = 0; d < box.rank(); ++d) {
      if (box.extents[d] > 1) strides[d] += map.matrix[old][d] * part.strides[old];
    }
  }
  crop(part, corner);
  part.bounds = box;
  part.strides = strides;
  if (part.blocking) {
    const std::size_t old = part.blocking->dimension;
    const Row row = row_of(map, old, box);
    require_one_input(row, old);
    if (row.inputs == 0) {
      part.blocking.reset();
    } else {
      part.blocking->dimension = row.input;
      part.blocking->step *= map.matrix[old][row.input];
    }
  }
  return part;
}

void check_map(const View& view, const Box& bounds, const AffineMap& map) {
  const auto fits = [&](const Point& row) { return row.size() == bounds.rank(); };
  if (map.matrix.size() != view.rank() || map.offset.size() != view.rank() ||
      !std::ranges::all_of(map.matrix, fits)) {
    refuse("the map needs ", view.rank(), " offsets and ", view.rank(), " rows of ", bounds.rank(),
           " factors, but has ", map.offset.size(), " offsets and ", map.matrix.size(), " rows");
  }
  for (std::size_t d = 0; d < view.rank() && !bounds.empty(); ++d) {
    const Row row = row_of(map, d, bounds);
    if (row.lowest < view.bounds().lo[d] ||
        row.highest >= view.bounds().lo[d] + view.bounds().extents[d]) {
      refuse("the map takes ", bounds, " outside the view ", view.bounds(), " in dimension ", d);
    }
  }
}

}  // namespace

View View::slice(std::span<const Range> ranges) const {
  Box box;
  for (const Range& range : ranges) {
    if (range.end < range.begin || Wide{range.end} - range.begin > kMaxCoordinate) {
      refuse("dimension ", box.rank(), " cannot be sliced from ", range.begin, " to ", range.end);
    }
    box.lo.push_back(range.begin);
    box.extents.push_back(range.end - range.begin);
  }
  View result = crop(box);
  const Point origin = Point::filled(rank(), 0);
  for (Part& part : result.layout_.parts_) translate(part.bounds, box.lo, origin);
  result.layout_.bounds_.lo = origin;
  return result;
}

View View::crop(const Box& box) const {
  View result = window(box);
  if (!bounds().contains(box))
    refuse("the box ", box, " reaches outside the view ", bounds(),
           "; a range stops short of its end, and View::window may reach outside");
  result.window_ = window_;
  return result;
}

View View::window(const Box& box) const {
  check_rank(box, "the box", *this);
  View result = *this;
  runtime::crop(result.layout_.parts_, box);
  result.layout_.bounds_ = box;
  result.window_ = true;
  return result;
}

View View::starting_at(const Point& lo) const {
  check_rank({lo, bounds().extents}, "the moved view", *this);
  View result = *this;
  for (Part& part : result.layout_.parts_) translate(part.bounds, bounds().lo, lo);
  result.layout_.bounds_.lo = lo;
  return result;
}

View View::permute(const Point& order) const {
  check_permutation(order, rank(), "the order");
  const AffineMap identity = identity_map(rank());
  AffineMap map = identity;
  Box box = bounds();
  for (std::size_t d = 0; d < rank(); ++d) {
    const auto old = static_cast<std::size_t>(order[d]);
    map.matrix[old] = identity.matrix[d];
    box.lo[d] = bounds().lo[old];
    box.extents[d] = bounds().extents[old];
  }
  return remap(box, map);
}

View View::flip(std::size_t dimension) const {
  if (dimension >= rank()) refuse("a view of rank ", rank(), " has no dimension ", dimension);
  AffineMap map = identity_map(rank());
  map.matrix[dimension][dimension] = -1;
  map.offset[dimension] = 2 * bounds().lo[dimension] + bounds().extents[dimension] - 1;
  return remap(bounds(), map);
}

View View::remap(const Box& bounds, const AffineMap& map) const {
  check_box(bounds, "the new box");
  check_map(*this, bounds, map);
  Layout::Parts parts;
  for (Part part : layout_.parts()) {
    if (const std::optional<Box> box = preimage(part.bounds, bounds, map)) {
      parts.push_back(remapped(std::move(part), *box, map));
    } else if (bounds.rank() != 0) {
      part.strides = Point::filled(bounds.rank(), 0);
      part.bounds = {bounds.lo, part.strides};
      part.blocking.reset();
      parts.push_back(std::move(part));
    }
  }
  if (field_runs(parts) != field_runs(layout_.parts())) {
    refuse("no piece of the view holds the point ", map.offset);
  }
  return with({bounds, std::move(parts)});
}

}  // namespace ferry
