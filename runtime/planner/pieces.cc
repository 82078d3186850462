#include "runtime/planner/pieces.h"

#include <algorithm>
#include <map>

#include "runtime/model/box_tree.h"

namespace ferry::runtime {
namespace {

std::shared_ptr<const Target> make_target(std::size_t rank, std::vector<Patch> patches) {
  PackedBoxes boxes(rank);
  for (const Patch& patch : patches) boxes.push_back(patch.bounds);
  return std::make_shared<const Target>(Target{rank, std::move(patches), build_tree(boxes)});
}

/// Cuts a target into cells of its payload: the row dimensions, then the fields as one more.
class TargetCutter {
 public:
  TargetCutter(const End& end, const Box& box, std::span<const Memory> memories)
      : end_(end),
        memories_(memories),
        indices_(dimensions(box, 0, end.array_rank)),
        rows_(dimensions(box, end.array_rank, box.rank())),
        payloads_(rows_.rank() + 1),
        cuts_(rows_.rank() + 1) {
    for (const Part& part : end.parts) {
      if (part.bounds.empty()) continue;
      parts_.push_back(&part);
      const Box payload = dimensions(with_fields(part), end.point_rank, part.bounds.rank() + 1);
      payloads_.push_back(payload);
      for (std::size_t d = 0; d < payload.rank(); ++d) {
        cuts_[d].insert(cuts_[d].end(), {payload.lo[d], payload.lo[d] + payload.extents[d]});
      }
    }
    for (std::vector<std::int64_t>& cuts : cuts_) std::ranges::sort(cuts);
    tree_ = build_tree(payloads_);
  }

  Pieces cut() && {
    for (const FieldRun& run : field_runs(end_.parts)) {
      cut_at_edges(product(rows_, {{run.first}, {run.count}}), 0, run.size);
    }
    return std::move(pieces_);
  }

 private:
  void cut_at_edges(Box cell, std::size_t d, std::int64_t size) {
    if (d == cell.rank()) {
      std::vector<const Part*> covering;
      for (const std::size_t part : overlapping(tree_, cell)) covering.push_back(parts_[part]);
      return cut_where_unlike(cell, 0, size, covering);
    }
    for (const std::int64_t end = cell.lo[d] + cell.extents[d]; cell.lo[d] < end;
         cell.lo[d] += cell.extents[d]) {
      const auto edge = std::ranges::upper_bound(cuts_[d], cell.lo[d]);
      cell.extents[d] = (edge == cuts_[d].end() ? end : std::min(*edge, end)) - cell.lo[d];
      cut_at_edges(cell, d + 1, size);
    }
  }

  std::int64_t stride(const Part& part, std::size_t d) const {
    return d == rows_.rank() ? part.field_stride : part.strides[end_.point_rank + d];
  }

  /// The part's blocks along a row dimension, as seen from the corner of `cell`.
  std::optional<Blocking> blocking_along(Part part, std::size_t d, const Box& cell) const {
    if (!part.blocking || part.blocking->dimension != end_.point_rank + d || cell.extents[d] == 1)
      return {};
    crop(part,
         product(dimensions(part.bounds, 0, end_.point_rank), dimensions(cell, 0, rows_.rank())));
    part.blocking->dimension = end_.array_rank + d;
    return part.blocking;
  }

  /// A dimension along which the parts do not step alike goes one coordinate at a time.
  void cut_where_unlike(Box cell, std::size_t d, std::int64_t size,
                        std::span<const Part* const> covering) {
    if (d == cell.rank()) return add(cell, size, covering);
    const bool alike = std::ranges::all_of(covering, [&](const Part* part) {
      return stride(*part, d) == stride(*covering[0], d) &&
             blocking_along(*part, d, cell) == blocking_along(*covering[0], d, cell);
    });
    const std::int64_t end = cell.lo[d] + cell.extents[d];
    if (!alike) cell.extents[d] = 1;
    for (; cell.lo[d] < end; cell.lo[d] += cell.extents[d]) {
      cut_where_unlike(cell, d + 1, size, covering);
    }
  }

  void add(const Box& cell, std::int64_t size, std::span<const Part* const> covering) {
    const std::size_t rank = end_.point_rank;
    const Box rows = dimensions(cell, 0, rows_.rank());
    const FieldRun fields{cell.lo.back(), cell.extents.back(), size};
    const std::uint32_t slot = covering.empty() ? end_.parts[0].base : covering[0]->base;
    Piece piece{.part = uniform_part(product(indices_, rows), fields, {slot, 0}),
                .memory = memories_[slot]};
    std::vector<Patch> patches;
    for (const Part* whole : covering) {
      Part part = *whole;
      const Box bounds = dimensions(part.bounds, 0, rank);
      crop(part, product(bounds, rows));
      if (part.blocking && part.blocking->dimension >= rank) {
        const auto along_rows = blocking_along(*whole, part.blocking->dimension - rank, cell);
        if (along_rows) piece.part.blocking = along_rows;
        part.blocking.reset();
      }
      const std::int64_t field = (fields.first - part.first_field) * part.field_stride;
      patches.push_back({.bounds = bounds,
                         .corner = {part.base, part.offset + field},
                         .strides = std::span<const std::int64_t>(part.strides).first(rank),
                         .blocking = part.blocking});
      std::ranges::copy(std::span(part.strides).subspan(rank),
                        piece.part.strides.begin() + end_.array_rank);
      piece.part.field_stride = part.field_stride;
    }
    piece.target = make_target(rank, std::move(patches));
    pieces_.push_back(std::move(piece));
  }

  const End& end_;
  std::span<const Memory> memories_;
  Box indices_;
  Box rows_;
  std::vector<const Part*> parts_;
  PackedBoxes payloads_;
  BoxTree tree_;
  std::vector<std::vector<std::int64_t>> cuts_;
  Pieces pieces_;
};

}  // namespace

Part uniform_part(const Box& box, const FieldRun& fields, Operand at) {
  return {.bounds = box,
          .strides = Point::filled(box.rank(), 0),
          .offset = at.offset,
          .field_size = fields.size,
          .first_field = fields.first,
          .field_count = fields.count,
          .base = at.slot};
}

Pieces array_pieces(std::span<const Part> parts, std::span<const Memory> memories) {
  Pieces pieces;
  for (const Part& part : parts) {
    if (part.bounds.empty()) continue;
    Piece& piece = pieces.emplace_back();
    piece.part = part;
    piece.memory = memories[part.base];
  }
  return pieces;
}

std::vector<Part> holes(std::span<const Part> parts, const Space& space) {
  std::vector<Part> found;
  if (std::ranges::all_of(parts, [&](const Part& part) { return part.bounds == space.box; })) {
    return found;
  }
  const std::size_t rank = space.box.rank();
  PackedBoxes held(rank + 1);
  for (const Part& part : parts) {
    if (!part.bounds.empty()) held.push_back(with_fields(part));
  }
  const BoxTree tree = build_tree(held);
  for (const FieldRun& run : field_runs(parts)) {
    const Box all = product(space.box, {{run.first}, {run.count}});
    std::vector<Box> inside;
    for (const std::size_t part : overlapping(tree, all)) inside.push_back(held[part]);
    for (const Box& hole : subtract(all, std::move(inside))) {
      found.push_back(uniform_part(dimensions(hole, 0, rank),
                                   {hole.lo.back(), hole.extents.back(), run.size}, {}));
    }
  }
  return found;
}

Pieces constant_pieces(const Part& value, std::span<const FieldRun> runs, const Box& box) {
  const bool one_for_all = runs.size() == 1 && runs[0].size == value.field_size;
  Pieces pieces;
  Operand at{value.base, value.offset};
  for (const FieldRun& run : runs) {
    pieces.push_back({.part = uniform_part(box, run, at), .value_size = value.field_size});
    pieces.back().part.field_stride = one_for_all ? 0 : run.size;
    at.offset += run.count * run.size;
  }
  return pieces;
}

Pieces target_pieces(const End& end, const Box& box, std::span<const Memory> memories) {
  return TargetCutter(end, box, memories).cut();
}

Pieces split_by_memory(const Pieces& pieces, std::span<const Memory> memories) {
  Pieces split;
  for (const Piece& piece : pieces) {
    std::map<std::uint32_t, std::vector<Patch>> by_memory;
    for (const Patch& patch : piece.target->patches) {
      by_memory[memories[patch.corner.slot].id].push_back(patch);
    }
    if (by_memory.size() <= 1) {
      split.push_back(piece);
      continue;
    }
    for (auto& [memory, patches] : by_memory) {
      split.push_back({.part = piece.part,
                       .memory = {memory},
                       .target = make_target(piece.target->rank, std::move(patches))});
    }
  }
  return split;
}

}  // namespace ferry::runtime
