#include "harness/workload/geometry.h"

#include <algorithm>

#include "harness/support/input_error.h"
#include "harness/support/random.h"

namespace ferry::harness {
namespace {

constexpr std::size_t kMaxPieces = std::size_t{1} << 24;

/// The items that `generate` passes to its argument. It runs twice, so that too many are refused
/// before any memory is taken.
template <class Item, class Generate>
std::vector<Item> collect(const Case& spec, const Generate& generate) {
  std::size_t count = 0;
  generate([&](const Item& /*item*/) {
    if (++count <= kMaxPieces) return;
    throw InputError("case '{}' has more than {} pieces or ranges", spec.name, kMaxPieces);
  });
  std::vector<Item> items;
  items.reserve(count);
  generate([&](const Item& item) { items.push_back(item); });
  return items;
}

std::vector<Box> runs(const Case& spec) {
  const std::int64_t longest = spec.pieces.size[0];
  return collect<Box>(spec, [&](const auto& add) {
    Random random;
    for (std::int64_t at = 0;;) {
      const std::int64_t length = 1 + random.below(longest);
      if (at + length > spec.extents[0]) return;
      add({{at}, {length}});
      at += length + 1 + random.below(longest);
    }
  });
}

std::vector<Box> blocks(const Case& spec) {
  const std::int64_t length = spec.pieces.size[0];
  return collect<Box>(spec, [&](const auto& add) {
    for (std::int64_t at = 0; at < spec.extents[0]; at += length) {
      add({{at}, {std::min(length, spec.extents[0] - at)}});
    }
  });
}

std::vector<Box> tiles(const Case& spec) {
  const Point& tile = spec.pieces.size;
  if (tile[0] > spec.extents[0]) return {};
  return collect<Box>(spec, [&](const auto& add) {
    Random random;
    for (std::int64_t y = 0; y + tile[1] <= spec.extents[1]; y += tile[1] + 1) {
      for (std::int64_t x = 0; x + tile[0] <= spec.extents[0]; x += tile[0] + 1) {
        if (random.below(2) == 1) add({{x, y}, tile});
      }
    }
  });
}

std::vector<Box> shell(const Case& spec) {
  const std::int64_t width = spec.pieces.size[0];
  const Box thirds = Box::of({3, 3, 3});
  std::vector<Box> pieces;
  Point third = thirds.lo;
  do {
    Box piece;
    for (std::size_t d = 0; d < thirds.rank(); ++d) {
      const Point cuts{0, width, spec.extents[d] - width, spec.extents[d]};
      piece.lo.push_back(cuts[third[d]]);
      piece.extents.push_back(cuts[third[d] + 1] - cuts[third[d]]);
    }
    if (third != Point{1, 1, 1} && !piece.empty()) pieces.push_back(piece);
  } while (advance(third, thirds));
  return pieces;
}

std::vector<Box> make_pieces(const Case& spec) {
  if (product(spec.extents) == 0) return {};
  switch (spec.pieces.kind) {
    case PieceKind::runs: return runs(spec);
    case PieceKind::blocks: return blocks(spec);
    case PieceKind::tiles: return tiles(spec);
    case PieceKind::shell: return shell(spec);
    case PieceKind::whole: break;
  }
  return {Box::of(spec.extents)};
}

std::vector<Range> make_ranges(const Case& spec) {
  const std::int64_t longest = spec.indexing.max_length;
  return collect<Range>(spec, [&](const auto& add) {
    Random random;
    for (std::int64_t left = spec.extents[0]; left > 0;) {
      const std::int64_t length = std::min(left, 1 + random.below(longest));
      const std::int64_t first = random.below(spec.indexing.target[0] - longest);
      add({first, first + length});
      left -= length;
    }
  });
}

Array list_of(std::int64_t count, std::int64_t entry_size) {
  return {Storage{.box = Box::of({count}), .order = {0}}, {entry_size}};
}

}  // namespace

Geometry::Geometry(const Case& given) : spec(given), pieces(make_pieces(given)) {
  for (const Box& piece : pieces) points += product(piece.extents);
  const std::vector<std::int64_t> sizes = spec.field_sizes();
  source =
      spec.op == Op::fill ? Array::constant(spec.extents.size(), sizes) : Array(spec.source, sizes);
  destination = Array(spec.destination, sizes);

  const Indexing& indexing = spec.indexing;
  if (spec.op == Op::gather_ranges) {
    ranges = make_ranges(spec);
    indices = list_of(std::ssize(ranges), 2 * indexing.index_bytes);
  } else if (spec.indirect()) {
    indices = list_of(spec.extents[0], std::ssize(indexing.target) * indexing.index_bytes);
  }
}

}  // namespace ferry::harness
