#include "channels/fabric/wire/recipe.h"

#include <algorithm>
#include <cstring>

#include "ferry/limits.h"
#include "kernels/host/points.h"

namespace ferry::fabric {
namespace {

using Wide = __int128_t;

/// Products of two checked numbers fit `Wide`, and sums of a few fit 64 bits.
std::int64_t checked(Wide number) {
  require(number >= -kMaxBytes && number <= kMaxBytes, "a stride or an offset is too large");
  return static_cast<std::int64_t>(number);
}

void widen(Range& range, std::int64_t extent, std::int64_t stride) {
  std::int64_t& edge = checked(stride) < 0 ? range.begin : range.end;
  edge = checked(edge + Wide{checked(extent) - 1} * stride);
}

std::shared_ptr<const ReductionTable> table_of(const ReductionName& named, std::int64_t to_size,
                                               const FindReduction& find) {
  require(named.scalar <= Scalar::float64 && named.built_in <= Operator::bit_xor,
          "a reduction has an unknown type or operator");
  std::shared_ptr<const ReductionTable> table =
      named.built_in ? Reduction(*named.built_in, named.scalar).table() : find(named.name);
  if (!table || table->to_size != to_size || table->from_size != named.from_size) {
    throw Error(Code::unsupported, "it has accepted no reduction \"" + named.name + "\" of " +
                                       std::to_string(named.from_size) + " bytes into " +
                                       std::to_string(to_size) + "; see Network::accept_reduction");
  }
  return table;
}

/// Checks the loops and the points against the payload, and gives the reach of one point.
Range check_loops(const Recipe& recipe, const Move& move) {
  require(recipe.element > 0 && recipe.element <= kMostMoveBytes && recipe.loops.size() <= kMaxAxes,
          "a recipe has a bad element or too many loops");
  const std::int64_t source = recipe.reduction ? recipe.reduction->from_size : recipe.element;
  require(source > 0, "a reduction has an empty source");
  Range packed{0, checked(source)};
  Range far{0, recipe.element};
  Wide bytes = recipe.element;
  const auto add = [&](const Loop& loop) {
    bytes *= loop.extent;
    require(bytes > 0 && bytes <= kMostMoveBytes, "a recipe is empty or too large");
    widen(packed, loop.extent, loop.packed);
  };
  add(recipe.points);
  for (const Loop& loop : recipe.loops) {
    add(loop);
    widen(far, loop.extent, loop.far);
  }
  require(within(recipe.packed_offset, packed, move.payload_bytes),
          "a recipe reaches outside its payload");
  return far;
}

/// Gives the boxes, and in `span` the lowest and the highest offset of their points.
std::shared_ptr<BoxList> read_boxes(const BoxedPoints& boxed, Loop points, Bytes places,
                                    Range& span) {
  const std::size_t rank = boxed.order.size();
  require(rank > 0 && rank <= kMaxAxes && boxed.strides.size() == rank, "boxes have a bad rank");
  for (std::size_t d = 0; d < rank; ++d) {
    require(std::ranges::count(boxed.order, d) == 1, "the order of boxes is no permutation");
    checked(boxed.strides[d]);
  }
  auto list = std::make_shared<BoxList>(
      BoxList{.rank = rank, .starts = {0}, .reach = std::vector<std::int64_t>(rank)});
  span = {INT64_MAX, INT64_MIN};
  host::Counters lo{};
  host::Counters extents;
  for (Reader reader(places); !reader.empty();) {
    const std::int64_t start = list->starts.back();
    std::int64_t corner = checked(Wide{start} * points.far);
    std::int64_t count = 1;
    Range box;
    for (const std::size_t d : boxed.order) {
      const Wide coordinate = Wide{lo[d]} + reader.read<std::int64_t>();
      extents[d] = reader.read<std::uint32_t>();
      require(coordinate >= 0 && coordinate <= kMaxCoordinate && extents[d] > 0 &&
                  extents[d] * count <= points.extent - start,
              "a box is empty, misplaced or too large");
      lo[d] = static_cast<std::int64_t>(coordinate);
      corner = checked(corner + Wide{checked(coordinate * boxed.strides[d])});
      widen(box, extents[d], checked(boxed.strides[d] + Wide{points.far} * count));
      count *= extents[d];
      list->reach[d] = std::max(list->reach[d], lo[d] + extents[d]);
    }
    list->words.insert(list->words.end(), lo.begin(), lo.begin() + rank);
    list->words.insert(list->words.end(), extents.begin(), extents.begin() + rank);
    list->starts.push_back(start + count);
    span = {std::min(span.begin, corner + box.begin), std::max(span.end, corner + box.end)};
  }
  require(list->starts.back() == points.extent, "the boxes hold too few points");
  return list;
}

template <class Index>
std::uint64_t highest_of(const ByteVector& indices) {
  Index highest = 0;
  for (std::size_t at = 0; at < indices.size(); at += sizeof(Index)) {
    highest = std::max(highest, detail::load<Index>(&indices[at]));
  }
  return highest;
}

/// The region as a 1-D array that is just long enough for the indices.
Lookup lookup_of(const Recipe& recipe, const ByteVector& indices, Range& span) {
  const bool narrow = recipe.index_bytes == sizeof(std::uint32_t);
  require((narrow || recipe.index_bytes == sizeof(std::uint64_t)) && recipe.points.far > 0 &&
              std::ssize(indices) == recipe.points.extent * recipe.index_bytes,
          "indices have a bad size, count or unit");
  const std::int64_t length =
      checked(narrow ? highest_of<std::uint32_t>(indices) : highest_of<std::uint64_t>(indices)) + 1;
  widen(span, length, recipe.points.far);
  Target target{.rank = 1,
                .patches = {{Box::of({length}), {kRegionSlot}, {recipe.points.far}}},
                .tree = {.rank = 1, .words = {0, length, 1, 0}}};
  return {.index = {kIndexSlot},
          .scalar = narrow ? Scalar::uint32 : Scalar::uint64,
          .walk = {.per_point = recipe.index_bytes},
          .target = std::make_shared<const Target>(std::move(target))};
}

void turn_around(Nest& nest) {
  std::swap(nest.from, nest.to);
  std::swap(nest.from_walk, nest.to_walk);
  for (Axis& axis : nest.axes) std::swap(axis.from, axis.to);
}

}  // namespace

ByteVector encode_boxes(const Points& points) {
  ByteVector places;
  Writer write(places);
  host::Counters last{};
  host::for_each_box(points, {0, points.count}, [&](const host::PointBox& box) {
    for (const std::size_t d : points.order) {
      write(box.lo[d] - std::exchange(last[d], box.lo[d]),
            static_cast<std::uint32_t>(box.extents[d]));
    }
  });
  return places;
}

bool within(std::int64_t offset, Range reach, std::int64_t size) {
  return Wide{offset} + reach.begin >= 0 && Wide{offset} + reach.end <= size;
}

std::optional<Interpretation> interpret(const Move& move, Bytes places, Memory region,
                                        const FindReduction& find_reduction) {
  const Recipe recipe = move.recipe.empty() ? Recipe{.element = move.payload_bytes}
                                            : Reader(move.recipe).read_last<Recipe>();
  const bool indexed = recipe.index_bytes != 0;
  require(!(move.gets && (recipe.fills || recipe.reduction)) &&
              !(indexed && (recipe.fills || recipe.boxes)) &&
              !(recipe.fills && recipe.points.packed != 0) &&
              (indexed || recipe.boxes || (recipe.points.extent == 1 && places.empty())),
          "a recipe contradicts itself");
  checked(recipe.points.far);
  Interpretation made{.reach = check_loops(recipe, move), .footprint = 2048};
  if (recipe.boxes && places.empty()) return {};

  Points points{.count = recipe.points.extent};
  Nest nest{
      .from = {kPayloadSlot, recipe.packed_offset}, .to = {kRegionSlot}, .element = recipe.element};
  for (const Loop& loop : recipe.loops) nest.axes.push_back({loop.extent, loop.packed, loop.far});
  std::optional<Lookup> lookup;
  Range span;
  if (recipe.boxes) {
    points.boxes = read_boxes(*recipe.boxes, recipe.points, places, span);
    points.order = recipe.boxes->order;
    nest.from_walk = {recipe.points.packed, std::vector<std::int64_t>(points.order.size())};
    nest.to_walk = {recipe.points.far, recipe.boxes->strides};
    made.footprint +=
        (points.boxes->words.capacity() + points.boxes->starts.capacity()) * sizeof(std::int64_t);
  } else if (indexed) {
    made.indices.assign(places.begin(), places.end());
    lookup = lookup_of(recipe, made.indices, span);
    nest.from_walk.per_point = recipe.points.packed;
  }
  made.reach = {made.reach.begin + span.begin, made.reach.end + span.end};

  Step& step = made.step;
  (move.gets ? step.from : step.to) = region;
  if (move.gets) turn_around(nest);
  if (recipe.reduction) {
    step.reduction = table_of(*recipe.reduction, recipe.element, find_reduction);
    step.shared = recipe.shared;
  }
  step.repeats = recipe.repeats && !move.gets;
  if (indexed) {
    Indirect indirect{.points = std::move(points), .nest = std::move(nest)};
    (move.gets ? indirect.gather : indirect.scatter) = std::move(lookup);
    step.shape = std::move(indirect);
  } else if (recipe.fills) {
    step.shape = Fill{std::move(points), {std::move(nest)}, move.payload_bytes};
  } else {
    step.shape = Pairs{std::move(points), {std::move(nest)}};
  }
  return made;
}

}  // namespace ferry::fabric
