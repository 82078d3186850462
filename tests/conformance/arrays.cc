#include "tests/conformance/arrays.h"

#include <algorithm>
#include <numeric>

namespace ferry::conformance {
namespace {

using Offset = std::function<std::int64_t(const Point& point, std::size_t field)>;

struct Storage {
  Layout layout;
  Offset offset;
};

std::int64_t sum_before(const Sizes& sizes, std::size_t field) {
  return std::accumulate(sizes.begin(), sizes.begin() + static_cast<std::ptrdiff_t>(field),
                         std::int64_t{0});
}

/// The number of a point in a dense array.
std::int64_t number_of(const Point& point, const Shape& shape) {
  std::int64_t number = 0;
  for (std::size_t i = shape.order.size(); i-- > 0;) {
    const auto d = static_cast<std::size_t>(shape.order[i]);
    number = number * shape.bounds.extents[d] + point[d];
  }
  return number;
}

Storage arrays(const Shape& shape, const Sizes& sizes) {
  return {Layout::struct_of_arrays(shape, sizes), [=](const Point& point, std::size_t field) {
            return sum_before(sizes, field) * shape.bounds.volume() +
                   number_of(point, shape) * sizes[field];
          }};
}

Storage records(const Shape& shape, const Sizes& sizes, std::int64_t unit, Random& random) {
  const bool packed = !random.one_in(3);
  std::vector<Member> members(sizes.size());
  std::int64_t size = 0;
  const Sizes order = random.permutation(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::size_t field = packed ? i : static_cast<std::size_t>(order[i]);
    members[field] = {size, sizes[field]};
    size += sizes[field] + (packed ? 0 : unit * random.between(0, 2));
  }
  return {packed ? Layout::array_of_structs(shape, sizes)
                 : Layout::array_of_structs(shape, members, size),
          [=](const Point& point, std::size_t field) {
            return number_of(point, shape) * size + members[field].offset;
          }};
}

Storage blocks(const Shape& shape, const Sizes& sizes, std::int64_t length) {
  const auto fastest = static_cast<std::size_t>(shape.order[0]);
  Shape of_blocks = shape;
  of_blocks.bounds.extents[fastest] = (shape.bounds.extents[fastest] + length - 1) / length;
  return {Layout::blocked(shape, sizes, length), [=](Point point, std::size_t field) {
            const std::int64_t lane = point[fastest] % length;
            point[fastest] /= length;
            const std::int64_t block =
                number_of(point, of_blocks) * sum_before(sizes, sizes.size());
            return (block + sum_before(sizes, field)) * length + lane * sizes[field];
          }};
}

/// Each field has its own gaps and directions, and perhaps its own order.
Storage strides(const Shape& shape, const Sizes& sizes, std::int64_t unit, Random& random) {
  const Point& extents = shape.bounds.extents;
  std::vector<StridedField> fields;
  std::int64_t start = 0;
  for (const std::int64_t size : sizes) {
    StridedField field{start, size, extents};
    std::int64_t stride = size;
    for (const std::int64_t dimension :
         random.one_in(4) ? Point(random.permutation(extents.size())) : shape.order) {
      const auto d = static_cast<std::size_t>(dimension);
      if (random.one_in(extents.size() + 1)) stride += unit * random.between(1, 9);
      field.strides[d] = random.one_in(4) ? -stride : stride;
      if (field.strides[d] < 0) field.offset += stride * std::max<std::int64_t>(extents[d] - 1, 0);
      stride *= extents[d];
    }
    start += stride;
    fields.push_back(field);
  }
  return {Layout::strided(shape.bounds, fields), [=](const Point& point, std::size_t field) {
            return std::inner_product(point.begin(), point.end(), fields[field].strides.begin(),
                                      fields[field].offset);
          }};
}

Point zeros(std::size_t rank) { return Point::filled(rank, 0); }

}  // namespace

Array ArrayMaker::draw(const Point& extents, const Sizes& sizes, const Palette& palette) {
  constexpr int kDeepest = 4;
  const std::size_t kind = depth_ == kDeepest ? 0 : random_.below(palette.plain ? 9 : 12);
  ++depth_;
  Array array;
  if (kind == 5 || kind == 6) {
    Point larger = extents;
    for (std::int64_t& extent : larger) {
      if (random_.one_in(1 + extents.size() / 3)) extent += random_.between(0, 3);
    }
    // At a high rank, a little more in each dimension is a great deal more.
    if (Box::of(larger).volume() > 8 * Box::of(extents).volume() + 1000) larger = extents;
    array = draw_within(draw(larger, sizes, palette), extents);
  } else if (kind == 7) {
    array = permuted(extents, sizes, palette);
  } else if (kind == 8 && !extents.empty()) {
    array = remapped(extents, sizes, palette);
  } else if (kind == 9) {
    array = some_fields(extents, sizes, palette);
  } else if (kind == 10 && sizes.size() > 1) {
    array = zipped(extents, sizes, palette);
  } else if (kind == 11 && !extents.empty() && !Box::of(extents).empty()) {
    array = pieced(extents, sizes, palette);
  } else {
    array = stored(extents, sizes, palette);
  }
  --depth_;
  return array;
}

Array ArrayMaker::stored(const Point& extents, const Sizes& sizes, const Palette& palette) {
  const std::size_t rank = extents.size();
  const Shape shape = random_.one_in(2) ? Shape{Box::of(extents), random_.permutation(rank)}
                                        : column_major(extents);
  const std::int64_t unit = palette.aligned ? 8 : 1;
  const std::size_t kind = random_.below(palette.plain || rank == 0 ? 6 : 7);
  const Storage storage = kind < 3   ? arrays(shape, sizes)
                          : kind < 5 ? records(shape, sizes, unit, random_)
                          : kind < 6 ? strides(shape, sizes, unit, random_)
                                     : blocks(shape, sizes, random_.pick({2, 3, 4, 8, 16}));
  std::int64_t end = 0;
  for_each_point(Box::of(Point::filled(rank, 2)), [&](Point corner) {
    if (shape.bounds.empty()) return;
    for (std::size_t d = 0; d < rank; ++d) corner[d] *= extents[d] - 1;
    for (std::size_t f = 0; f < sizes.size(); ++f) {
      end = std::max(end, storage.offset(corner, f) + sizes[f]);
    }
  });
  const std::int64_t lead = random_.one_in(2) ? 0 : unit * random_.between(1, 17);
  Region* region = &regions.emplace_back(palette.places[random_.below(palette.places.size())],
                                         static_cast<std::size_t>(lead + end), random_);
  return {region->view(storage.layout, lead),
          [=, offset = storage.offset](const Point& point, std::size_t field) {
            return Location{region, lead + offset(point, field)};
          }};
}

Array ArrayMaker::draw_within(const Array& parent, const Point& extents) {
  std::vector<Range> ranges;
  for (std::size_t d = 0; d < extents.size(); ++d) {
    const std::int64_t begin = random_.between(0, parent.view.bounds().extents[d] - extents[d]);
    ranges.push_back({begin, begin + extents[d]});
  }
  const std::size_t flipped = random_.below(3 * extents.size() + 1);
  const View slice = parent.view.slice(ranges);
  return {flipped < extents.size() ? slice.flip(flipped) : slice,
          [=, locate = parent.locate](Point point, std::size_t field) {
            for (std::size_t d = 0; d < point.size(); ++d) {
              point[d] = d == flipped ? ranges[d].end - 1 - point[d] : ranges[d].begin + point[d];
            }
            return locate(point, field);
          }};
}

Array ArrayMaker::permuted(const Point& extents, const Sizes& sizes, const Palette& palette) {
  const Point order = random_.permutation(extents.size());
  const auto reorder = [order](const Point& point) {
    Point old = point;
    for (std::size_t d = 0; d < old.size(); ++d) old[static_cast<std::size_t>(order[d])] = point[d];
    return old;
  };
  const Array parent = draw(reorder(extents), sizes, palette);
  return {parent.view.permute(order),
          [=, locate = parent.locate](const Point& point, std::size_t field) {
            return locate(reorder(point), field);
          }};
}

/// Steps along one dimension, broadcasts along it, or takes a diagonal or a plane of a further one.
Array ArrayMaker::remapped(const Point& extents, const Sizes& sizes, const Palette& palette) {
  const std::size_t rank = extents.size();
  const std::size_t d = random_.below(rank);
  const std::int64_t last = std::max<std::int64_t>(extents[d] - 1, 0);
  AffineMap map{std::vector<Point>(rank, zeros(rank)), zeros(rank)};
  for (std::size_t i = 0; i < rank; ++i) map.matrix[i][i] = 1;
  Point old = extents;
  if (rank < kMaxRank && random_.one_in(3)) {
    const bool diagonal = last < 6;
    map.matrix.push_back(zeros(rank));
    map.matrix.back()[d] = diagonal ? 1 : 0;
    map.offset.push_back(diagonal ? 0 : 1);
    old.push_back(diagonal ? last + 1 : 2);
  } else {
    const std::int64_t step = palette.may_alias && random_.one_in(2) ? 0 : random_.pick({2, 3, -2});
    map.matrix[d][d] = step;
    map.offset[d] = step < 0 ? -step * last : 0;
    old[d] = std::abs(step) * last + 1;
  }
  const Array parent = draw(old, sizes, palette);
  return {parent.view.remap(Box::of(extents), map),
          [=, locate = parent.locate](const Point& point, std::size_t field) {
            Point image = map.offset;
            for (std::size_t i = 0; i < image.size(); ++i) {
              image[i] =
                  std::inner_product(point.begin(), point.end(), map.matrix[i].begin(), image[i]);
            }
            return locate(image, field);
          }};
}

Array ArrayMaker::some_fields(const Point& extents, const Sizes& sizes, const Palette& palette) {
  const std::int64_t unit = palette.aligned ? 8 : 1;
  const bool equal = std::ranges::count(sizes, sizes[0]) == std::ssize(sizes);
  const std::int64_t skipped = equal ? unit * random_.between(0, 2) : 0;
  Sizes numbers = random_.permutation(sizes.size() + random_.below(3));
  Sizes all(numbers.size(), sizes[0] + 2 * skipped);
  numbers.resize(sizes.size());
  for (std::size_t f = 0; f < sizes.size(); ++f) {
    all[static_cast<std::size_t>(numbers[f])] = sizes[f] + 2 * skipped;
  }
  const Array parent = draw(extents, all, palette);
  const View chosen = parent.view.fields(numbers);
  return {equal ? chosen.subfield(skipped, sizes[0]) : chosen,
          [=, locate = parent.locate](const Point& point, std::size_t field) {
            Location location = locate(point, static_cast<std::size_t>(numbers[field]));
            location.offset += skipped;
            return location;
          }};
}

Array ArrayMaker::zipped(const Point& extents, const Sizes& sizes, const Palette& palette) {
  const std::size_t split = 1 + random_.below(sizes.size() - 1);
  const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>(split);
  const Array first = draw(extents, {sizes.begin(), middle}, palette);
  const Array second = draw(extents, {middle, sizes.end()}, palette);
  return {View::of_fields({first.view, second.view}),
          [split, a = first.locate, b = second.locate](const Point& point, std::size_t field) {
            return field < split ? a(point, field) : b(point, field - split);
          }};
}

Array ArrayMaker::pieced(const Point& extents, const Sizes& sizes, const Palette& palette) {
  const std::size_t d = random_.below(extents.size());
  const std::int64_t length = extents[d] / random_.between(2, 5) + 1;
  std::vector<View> views;
  std::vector<Locate> locates;
  for (Box box = Box::of(extents); box.lo[d] < extents[d]; box.lo[d] += length) {
    box.extents[d] = std::min(length, extents[d] - box.lo[d]);
    const Array piece = moved(draw(box.extents, sizes, palette), box.lo);
    views.insert(random_.one_in(2) ? views.begin() : views.end(), piece.view);
    locates.push_back(piece.locate);
  }
  return {View::of_pieces(views), [=](const Point& point, std::size_t field) {
            return locates[static_cast<std::size_t>(point[d] / length)](point, field);
          }};
}

Array ArrayMaker::draw_window(const Point& extents, const Sizes& sizes, const Palette& palette) {
  Box array = Box::of(extents);
  for (std::size_t d = 0; d < extents.size(); ++d) {
    if (!random_.one_in(1 + extents.size() / 2)) continue;
    array.lo[d] = random_.between(-2, extents[d] / 2 + 1);
    array.extents[d] = random_.between(extents[d] / 2, extents[d] + 2);
  }
  const Array parent = moved(draw(array.extents, sizes, palette), array.lo);
  return {parent.view.window(Box::of(extents)),
          [array, locate = parent.locate](const Point& point, std::size_t field) {
            return holds(array, point) ? locate(point, field) : Location();
          }};
}

Array ArrayMaker::moved(const Array& array, const Point& lo) {
  return {array.view.starting_at(lo), [lo, locate = array.locate](Point point, std::size_t field) {
            for (std::size_t d = 0; d < point.size(); ++d) point[d] -= lo[d];
            return locate(point, field);
          }};
}

}  // namespace ferry::conformance
