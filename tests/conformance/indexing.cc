#include "tests/conformance/indexing.h"

#include <cstring>
#include <optional>

namespace ferry::conformance {
namespace {

using FindIndex = std::function<std::optional<Point>(const Point& position)>;

Box leading(const Box& box, std::size_t rank) {
  return {std::span(box.lo).first(rank), std::span(box.extents).first(rank)};
}

Point nth_point(const Box& box, std::int64_t number) {
  Point point = box.lo;
  for (std::size_t d = 0; d < box.rank(); number /= box.extents[d++]) {
    point[d] += number % box.extents[d];
  }
  return point;
}

void write(std::byte* at, const Point& numbers, Scalar scalar) {
  for (const std::int64_t number : numbers) {
    std::memcpy(at, &number, static_cast<std::size_t>(size_of(scalar)));
    at += size_of(scalar);
  }
}

Point read(const Location& location, std::size_t count, Scalar scalar) {
  Point numbers = Point::filled(count, 0);
  for (std::size_t i = 0; i < count && location.region != nullptr; ++i) {
    const auto size = static_cast<std::size_t>(size_of(scalar));
    std::memcpy(&numbers[i], location.before() + i * size, size);
    if (scalar == Scalar::int32) numbers[i] = static_cast<std::int32_t>(numbers[i]);
    if (scalar == Scalar::uint64 && numbers[i] < 0) numbers[i] = INT64_MAX;
  }
  return numbers;
}

/// Draws the indices of one array.
class Indices {
 public:
  Indices(Box target, const IndexDraw& draw, Random& random)
      : target_(std::move(target)), draw_(draw), random_(random) {
    if (draw.unique) unused_ = random.permutation(static_cast<std::size_t>(target_.volume()));
  }

  Point next() {
    std::int64_t number = random_.between(0, target_.volume() - 1);
    if (draw_.unique) {
      number = unused_.back();
      unused_.pop_back();
    }
    Point point = nth_point(target_, number);
    if (draw_.some_bad && random_.one_in(8)) {
      const std::size_t d = random_.below(point.size());
      point[d] = random_.pick({target_.lo[d] - 1, target_.lo[d] + target_.extents[d],
                               std::int64_t{INT32_MIN}, (std::int64_t{1} << 40) + 0x7fffff00});
    }
    return point;
  }

 private:
  Box target_;
  const IndexDraw& draw_;
  Random& random_;
  std::vector<std::int64_t> unused_;
};

struct IndexArray {
  Side side;
  FindIndex find;
};

IndexArray draw_points(ArrayMaker& maker, Random& random, const Box& target, Scalar scalar,
                       const IndexDraw& draw) {
  const std::size_t rank = target.rank();
  const Sizes size{size_of(scalar) * static_cast<std::int64_t>(rank)};
  Palette palette = draw.palette;
  palette.may_alias = !draw.unique;
  const bool chained = !draw.unique && !palette.plain && random.one_in(6);
  const Box stored = chained ? Box::of({random.between(1, 50)}) : draw.points;
  const bool window = !chained && !draw.unique && draw.some_bad && random.one_in(8);
  Array array = ArrayMaker::moved(window ? maker.draw_window(stored.extents, size, palette)
                                         : maker.draw(stored.extents, size, palette),
                                  stored.lo);
  array.view = array.view.as(scalar);
  Indices indices(target, draw, random);
  for_each_point(stored, [&](const Point& position) {
    const Location at = array.locate(position, 0);
    if (at.region != nullptr) write(at.before(), indices.next(), scalar);
  });
  ModelSide side =
      chained ? draw_indirect(maker, random, array, 1, draw) : ModelSide{array.view, array.locate};
  if (!chained && !window && stored.lo == Point{0} && random.one_in(3)) {
    std::vector<std::byte> list;
    for_each_point(stored, [&](const Point& position) {
      const std::byte* bytes = array.locate(position, 0).before();
      list.insert(list.end(), bytes, bytes + size[0]);
    });
    if (list.size() <= kMaxConstantBytes) {
      side.side = index_list(list, static_cast<std::size_t>(size[0]), scalar);
    }
  }
  return {side.side, [=, locate = side.locate](const Point& position) -> std::optional<Point> {
            const Location at = locate(position, 0);
            return at.bad_index ? std::nullopt : std::optional(read(at, rank, scalar));
          }};
}

IndexArray draw_ranges(ArrayMaker& maker, Random& random, const Box& target, Scalar scalar,
                       const IndexDraw& draw) {
  const bool is_signed = scalar == Scalar::int32 || scalar == Scalar::int64;
  const std::int64_t needed = draw.points.extents[0] - (draw.some_bad ? random.between(0, 2) : 0);
  const std::int64_t longest = random.pick({3, 40, 400});
  std::vector<Point> ranges;
  std::vector<Point> entries;
  while (std::ssize(entries) < needed) {
    Box box = Box::of(target.extents);
    Point last = target.lo;
    for (std::size_t d = 0; d < box.rank(); ++d) {
      const std::int64_t room = target.extents[d] + (draw.some_bad ? 1 : 0);
      const std::int64_t start = random.between(0, target.extents[d] - 1);
      box.lo[d] = target.lo[d] + start;
      box.extents[d] =
          random.between(is_signed || box.lo[d] > 0 ? 0 : 1, std::min(longest, room - start));
      last[d] = box.lo[d] + box.extents[d] - 1;
    }
    for_each_point(box, [&](const Point& point) { entries.push_back(point); });
    ranges.push_back(box.lo);
    ranges.back().append(last);
  }
  Palette palette = draw.palette;
  palette.may_alias = false;
  const Sizes size{2 * size_of(scalar) * static_cast<std::int64_t>(target.rank())};
  const Array array = maker.draw({std::ssize(ranges)}, size, palette);
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    write(array.locate({static_cast<std::int64_t>(i)}, 0).before(), ranges[i], scalar);
  }
  return {array.view.as(scalar), [entries](const Point& position) {
            const auto entry = static_cast<std::size_t>(position[0]);
            return entry < entries.size() ? std::optional(entries[entry]) : std::nullopt;
          }};
}

}  // namespace

ModelSide draw_indirect(ArrayMaker& maker, Random& random, const Array& target, std::size_t rank,
                        const IndexDraw& draw) {
  const Box box = leading(target.view.bounds(), rank);
  const bool negative = std::ranges::min(box.lo) < 0;
  const Scalar scalar = negative ? random.pick({Scalar::int32, Scalar::int64})
                                 : static_cast<Scalar>(random.between(5, 8));
  const bool ranges = !draw.unique && draw.points.lo == Point{0} && random.one_in(3);
  const IndexArray indices = (ranges ? draw_ranges : draw_points)(maker, random, box, scalar, draw);
  const std::size_t array_rank = draw.points.rank();
  return {ranges ? target.view.at_ranges(indices.side, draw.points.extents[0])
                 : target.view.at(indices.side),
          [=, find = indices.find, locate = target.locate](const Point& point, std::size_t field) {
            std::optional<Point> index = find(std::span(point).first(array_rank));
            if (!index || !holds(box, *index)) return Location{.bad_index = true};
            index->append(std::span(point).subspan(array_rank));
            return locate(*index, field);
          }};
}

}  // namespace ferry::conformance
