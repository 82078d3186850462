#include "runtime/planner/planner.h"

#include <algorithm>
#include <list>
#include <numeric>

#include "runtime/model/arithmetic.h"
#include "runtime/model/boxes.h"
#include "runtime/model/refusal.h"
#include "runtime/planner/checks.h"
#include "runtime/planner/cut.h"
#include "runtime/planner/draft.h"
#include "runtime/planner/overlap.h"

namespace ferry::runtime {
namespace {

/// A move's snapshot is taken one level deeper, and its inputs are made below that.
constexpr int kInputsDeeper = 2;

bool is_affine_array(const Piece& piece, const Box& box) {
  return piece.value_size == 0 && piece.part.bounds == box && !piece.part.blocking;
}

/// The dimensions by rising stride, so that a copy laid out in this order is a plain one.
Point order_of(const Part& part) {
  Point order = column_major(part.strides).order;
  std::ranges::stable_sort(order, {}, [&](std::int64_t d) {
    return magnitude(part.strides[static_cast<std::size_t>(d)]);
  });
  return order;
}

/// A byte that, repeated, makes an index that lies outside the target.
std::byte bad_index_byte(const End& end) {
  const bool is_unsigned = end.index_scalar == Scalar::uint32;
  const std::int64_t index = is_unsigned ? UINT32_MAX : static_cast<std::int32_t>(0x80808080U);
  const Box point{Point::filled(end.point_rank, index), Point::filled(end.point_rank, 1)};
  for (const Part& part : end.parts) {
    if (size_of(end.index_scalar) == 4 &&
        dimensions(part.bounds, 0, point.rank()).contains(point)) {
      refuse<Code::unsupported>("a target that holds the coordinate ", index,
                                " needs 64-bit indices if they go through further indices");
    }
  }
  return is_unsigned ? std::byte{0xff} : std::byte{0x80};
}

/// Lowers one request to moves, and what each needs first to further moves.
class Lowering {
 public:
  Lowering(const Request& request, const Catalog& catalog)
      : request_(request),
        catalog_(catalog),
        draft_({.slots = request.slots,
                .bytes = payload_bytes(request),
                .exclusive = request.exclusive,
                .value_size = request.reduction ? request.reduction->from_size : 1},
               catalog) {}

  std::shared_ptr<const Plan> lower(Strands* merged) && {
    const FieldRuns fields = source_fields(request_);
    if (!request_.empty) lower_transfer(fields, merged);
    return std::move(draft_).finish();
  }

 private:
  void lower_transfer(const FieldRuns& fields, Strands* merged) {
    const End& from = request_.from;
    const End& to = request_.to;
    Move move{.space = {Box::of(request_.extents), request_.boxes},
              .reduction = request_.reduction,
              .on_bad_index = request_.on_bad_index};
    move.repeats = (to.parts.size() != 1 || !is_nested(to.parts[0])) && written().overlaps_itself();
    if (move.repeats && !move.reduction) {
      refuse("`to` overlaps itself: with the strides ", to.parts[0].strides, " over the extents ",
             to.parts[0].bounds.extents, " and ", to.parts[0].field_size,
             "-byte elements, two points or fields may share a byte. Only a reduction may do that");
    }
    // Equal indices do no harm where they all store one constant.
    move.repeats |= to.indirect() && !request_.unique && (move.reduction || !from.constant);

    const bool snapshot = !from.constant && is_overwritten(from);
    move.from = from.constant ? constant_pieces(from.parts[0], fields, move.space.box)
                              : source(from, move.space, "`from`", 0, move.gather);
    const Pieces whole_to = to.indirect() ? target(to, move.space, 0, move.scatter) : Pieces();
    move.to = to.indirect() ? split_by_memory(whole_to, homes(to)) : direct(to, move.space, "`to`");
    if (to.indirect() && !from.indirect()) make_scatterable(move, fields);

    move.far = std::ranges::any_of(request_.slots, [&](Memory m) { return catalog_.is_far(m); });
    Strands strands = cut(move);
    if (merged != nullptr) *merged = strands;
    snapshot ? draft_.add_through_snapshot(std::move(strands), 0)
             : draft_.add(std::move(strands), 0);
    if (move.on_bad_index == BadIndex::fail && (from.indirect() || to.indirect())) {
      Strands checks;
      if (from.indirect()) checks = index_checks(move.space, move.from, move.gather);
      if (to.indirect()) {
        std::ranges::move(index_checks(move.space, whole_to, move.scatter),
                          std::back_inserter(checks));
      }
      draft_.set_diagnosis(std::move(checks));
    }
  }

  const Footprint& written() {
    return written_ ? *written_ : written_.emplace(request_.to.parts, request_.placements);
  }

  bool is_overwritten(const End& end) {
    return !request_.placements.empty() && !request_.disjoint &&
           Footprint(end.parts, request_.placements).overlaps(written());
  }

  /// The pieces of a direct side. Refuses one that lacks a point, unless it is a window.
  Pieces direct(const End& end, const Space& space, std::string_view name) const {
    Surveyor surveyor(space);
    for (const Part& hole : end.window ? std::vector<Part>() : holes(end.parts, space)) {
      const std::size_t rank = space.boxes ? space.boxes->rank : 0;
      const auto hit = surveyor.within(dimensions(hole.bounds, 0, rank));
      if (!hit || hit->size() != 0) {
        refuse("no piece of ", name, " holds the points ", hole.bounds,
               ", counted from the corner of the domain, in field ", hole.first_field);
      }
    }
    return array_pieces(end.parts, draft_.memories());
  }

  Pieces source(const End& end, const Space& space, std::string_view name, int depth,
                Indexing& gather) {
    if (end.indirect()) return target(in_one_memory(end, depth), space, depth, gather);
    Pieces pieces = direct(end, space, name);
    for (const Part& hole : end.window ? holes(end.parts, space) : std::vector<Part>()) {
      pieces.push_back(draft_.repeated(std::byte{0}, hole));
    }
    return pieces;
  }

  /// The memory of each slot as a target sees it: different host memories count as one.
  SlotMemories homes(const End& end) const {
    SlotMemories memories = draft_.memories();
    const Memory first = memories[end.parts[0].base];
    if (std::ranges::any_of(end.parts, [&](const Part& p) { return memories[p.base] != first; })) {
      std::ranges::replace_if(
          memories, [&](Memory m) { return catalog_.on_host(m); }, Memory{});
    }
    return memories;
  }

  /// A gather reads one memory, so this copies there the pieces of a target that lie elsewhere.
  const End& in_one_memory(const End& end, int depth) {
    const SlotMemories memories = homes(end);
    Memory home = memories[end.parts[0].base];
    const auto elsewhere = [&](const Part& part) { return memories[part.base] != home; };
    if (std::ranges::none_of(end.parts, elsewhere)) return end;
    home = catalog_.workplace(home);
    End& moved = moved_ends_.emplace_back(end);
    for (Part& part : moved.parts) {
      if (!elsewhere(part)) continue;
      const Box bounds = std::exchange(part.bounds, Box::of(part.bounds.extents));
      if (!bounds.empty()) {
        const FieldRun fields{part.first_field, part.field_count, part.field_size};
        part = copy_of(array_pieces({&part, 1}, draft_.memories()), {part.bounds}, {&fields, 1},
                       home, depth)[0]
                   .part;
      } else {
        part.base = draft_.reserve(home, 1).slot;
      }
      part.bounds = bounds;
    }
    return moved;
  }

  Pieces target(const End& end, const Space& space, int depth, Indexing& indexing) {
    const Space points = end.range_count
                             ? Space{Box::of({*end.range_count})}
                             : Space{dimensions(space.box, 0, end.array_rank), space.boxes};
    indexing = {&end, [this, &end, points, depth](Memory memory) -> const Piece& {
                  const Memory home = catalog_.workplace(memory);
                  for (const NearIndices& made : near_indices_) {
                    if (made.end == &end && catalog_.near(made.piece.memory, home))
                      return made.piece;
                  }
                  Piece piece = indices_near(end, points, home, depth);
                  return near_indices_.emplace_back(NearIndices{&end, std::move(piece)}).piece;
                }};
    return target_pieces(end, space.box, homes(end));
  }

  /// The index array of `end` as one affine piece near `home` that the transfer does not write.
  Piece indices_near(const End& end, const Space& space, Memory home, int depth) {
    const End& array = end.indices[0];
    const FieldRuns fields = field_runs(array.parts);
    if (space.box.empty()) {
      return {.part = uniform_part(space.box, fields[0], draft_.reserve(home, 1)), .memory = home};
    }
    Move move{.space = space};
    // Boxes that reach into the rows of an inner gather cannot narrow it, since rows move whole.
    if (array.indirect() && space.boxes && space.boxes->rank != array.array_rank)
      move.space.boxes.reset();
    move.from = source(array, move.space, "an index array", depth + kInputsDeeper, move.gather);
    if (!array.indirect()) {
      const bool usable = move.from.size() == 1 && is_affine_array(move.from[0], space.box) &&
                          catalog_.near(move.from[0].memory, home) && !is_overwritten(array);
      return usable ? move.from[0] : copy_of(move.from, space, fields, home, depth)[0];
    }
    // An index that is itself behind a bad index stays bad, and counts there.
    move.to = dense_array(space.box, column_major(space.box.extents).order, fields, home);
    const Piece bad = draft_.repeated(bad_index_byte(end), uniform_part(space.box, fields[0], {}));
    draft_.add(cut({.space = {space.box}, .from = {bad}, .to = move.to}),
               depth + kInputsDeeper + 1);
    draft_.add(cut(move), depth + kInputsDeeper);
    return move.to[0];
  }

  /// A scatter reads an array, and where the last index wins it must go through it in one step.
  void make_scatterable(Move& move, std::span<const FieldRun> fields) {
    const bool ordered = move.repeats && !move.reduction;
    const auto unfit = [&](const Piece& piece) {
      return ordered ? !is_affine_array(piece, move.space.box) : piece.value_size != 0;
    };
    if (std::ranges::none_of(move.from, unfit)) return;
    const Memory home = catalog_.workplace(move.to[0].memory);
    if (!request_.from.constant) {
      move.from = copy_of(move.from, move.space, fields, home, 0);
      return;
    }
    const Box one_point = Box::of(Point::filled(move.space.box.rank(), 1));
    move.from = copy_of(move.from, {one_point}, fields, home, 0);
    for (Piece& piece : move.from) {
      piece.part.bounds = move.space.box;
      piece.part.strides = one_point.lo;
    }
  }

  /// A snapshot with one array a field.
  Pieces dense_array(const Box& box, const Point& order, std::span<const FieldRun> fields,
                     Memory memory) {
    Pieces pieces;
    for (const FieldRun& run : fields) {
      Part part = Layout::dense({box, order}, run.size).parts()[0];
      part.field_stride = span_of(part).end;
      part.first_field = run.first;
      part.field_count = run.count;
      check_span(part);
      const Operand start = draft_.reserve(memory, span_of(part).end);
      part.base = start.slot;
      part.offset = start.offset;
      pieces.push_back({.part = std::move(part), .memory = memory});
    }
    return pieces;
  }

  /// A dense snapshot of direct pieces, taken before the move at `depth` begins.
  Pieces copy_of(const Pieces& pieces, const Space& space, std::span<const FieldRun> fields,
                 Memory memory, int depth) {
    Pieces copy = dense_array(space.box, order_of(pieces[0].part), fields, memory);
    draft_.add(cut({.space = space, .from = pieces, .to = copy}), depth + kInputsDeeper);
    return copy;
  }

  struct NearIndices {
    const End* end;
    Piece piece;
  };

  const Request& request_;
  const Catalog& catalog_;
  Draft draft_;
  std::optional<Footprint> written_;
  std::list<NearIndices> near_indices_;
  std::list<End> moved_ends_;
};

}  // namespace

Leg in_domain_order(Leg diagnosis) {
  for (PlannedStep& planned : diagnosis.stages[0].steps) {
    std::shared_ptr<const BoxList>& boxes = std::get<Indirect>(planned.step.shape).points.boxes;
    if (boxes && boxes->rank > 1 && boxes->size() > 1) boxes = as_rows(*boxes).into_list();
  }
  return diagnosis;
}

std::shared_ptr<const Plan> make_plan(const Request& request, const Catalog& catalog,
                                      Strands* merged) {
  return Lowering(request, catalog).lower(merged);
}

}  // namespace ferry::runtime
