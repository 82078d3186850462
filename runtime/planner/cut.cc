#include "runtime/planner/cut.h"

#include <algorithm>

#include "runtime/model/box_tree.h"
#include "runtime/planner/tuning.h"

namespace ferry::runtime {
namespace {

/// The part within `box`, whose last dimension is the fields.
Part narrowed(Part part, const Box& box) {
  crop(part, dimensions(box, 0, box.rank() - 1));
  part.offset += (box.lo.back() - part.first_field) * part.field_stride;
  part.first_field = box.lo.back();
  part.field_count = box.extents.back();
  return part;
}

/// Whether two parts hold the same fields of the same points, and there are some.
bool hold_the_same(const Part& a, const Part& b) {
  return a.first_field == b.first_field && a.field_count == b.field_count && a.bounds == b.bounds &&
         !a.bounds.empty();
}

/// The part at the corner of its first `rank` dimensions.
Part first_point(Part part, std::size_t rank) {
  std::fill_n(part.bounds.extents.begin(), rank, 1);
  return part;
}

/// A lookup without its walk, and the operand from which the walk is found.
struct Reader {
  Lookup lookup;
  Part operand;
};

Reader reader(const Indexing& indexing, Memory home, std::shared_ptr<const Target> target,
              const Box& points) {
  const End& end = *indexing.end;
  const Piece& array = indexing.near(home);
  Reader made{{.memory = array.memory, .scalar = end.index_scalar, .target = std::move(target)},
              array.part};
  if (end.range_count) {
    made.lookup.ranges = {*end.range_count, array.part.strides[0], end.first_entry + points.lo[0]};
    made.operand.bounds = points;
    made.operand.strides = {1};
  } else {
    crop(made.operand, points);
  }
  made.lookup.index = {made.operand.base, made.operand.offset};
  return made;
}

/// Whether the side keeps the fields of a point side by side.
bool interleaved(const Pieces& pieces) {
  return std::ranges::any_of(pieces, [](const Piece& piece) {
    return std::ranges::count(piece.part.strides, piece.part.field_size) == 0;
  });
}

bool holds_same_points(const Target& a, const Target& b) {
  const auto covers = [](const Target& outer, const Target& inner) {
    return std::ranges::all_of(inner.patches, [&](const Patch& patch) {
      std::vector<Box> holes;
      for (const std::size_t i : overlapping(outer.tree, patch.bounds)) {
        holes.push_back(outer.patches[i].bounds);
      }
      return subtract(patch.bounds, std::move(holes)).empty();
    });
  };
  return a.tree.words == b.tree.words || (covers(a, b) && covers(b, a));
}

class Cutter {
 public:
  explicit Cutter(const Move& move) : move_(move), surveyor_(move.space) {}

  Strands cut() && {
    const Pieces& to = move_.to;
    if (move_.from.size() == 1 && to.size() == 1) {
      pair(move_.from[0], to[0]);
    } else if (!to.empty()) {
      PackedBoxes boxes(move_.space.box.rank() + 1);
      for (const Piece& piece : to) boxes.push_back(with_fields(piece.part));
      const BoxTree tree = build_tree(boxes);
      by_field_ = may_be_table();
      strands_.reserve(std::max(move_.from.size(), to.size()));
      for (const Piece& from : move_.from) {
        for (const std::size_t i : overlapping(tree, with_fields(from.part))) pair(from, to[i]);
      }
    }
    if (has_absorbed_) {
      for (Strand& strand : strands_) simplify(strand.nest, strand.element());
    }
    return std::move(strands_);
  }

 private:
  /// A table lists fields one by one, like ones too.
  bool may_be_table() const {
    std::int64_t fields = 0;
    for (const Piece& piece : move_.to) fields += piece.part.field_count;
    return fields <= kTuning.table_fields && !move_.reduction && !move_.space.boxes &&
           move_.gather.end == nullptr && move_.scatter.end == nullptr &&
           move_.from[0].value_size == 0 &&
           (interleaved(move_.from) ? move_.far || !interleaved(move_.to) : interleaved(move_.to));
  }

  void pair(const Piece& from, const Piece& to) {
    if (!by_field_ && hold_the_same(from.part, to.part)) return pair(from, to, from.part, to.part);
    Box box = intersection(with_fields(from.part), with_fields(to.part));
    if (box.empty()) return;
    const std::int64_t end = box.lo.back() + box.extents.back();
    if (by_field_) box.extents.back() = 1;
    for (; box.lo.back() < end; box.lo.back() += box.extents.back()) {
      pair(from, to, narrowed(from.part, box), narrowed(to.part, box));
    }
  }

  /// `source` and `destination` are what the two pieces have in common.
  void pair(const Piece& from, const Piece& to, const Part& source, const Part& destination) {
    if (from.target || to.target) {
      add_indirect(prototype(from, to), source, destination, from, to);
    } else if (move_.space.boxes) {
      add_sparse(prototype(from, to), source, destination);
    } else {
      add(prototype(from, to), source, destination);
    }
  }

  /// A strand that moves one field of one point.
  Strand prototype(const Piece& from, const Piece& to) const {
    Strand strand{.nest = {.element = to.part.field_size},
                  .from = from.value_size != 0 ? to.memory : from.memory,
                  .to = to.memory,
                  .value_size = from.value_size,
                  .reduction = move_.reduction,
                  .repeats = move_.repeats};
    if (move_.reduction || from.repeated) {
      Nest& nest = strand.nest;
      nest.element = move_.reduction ? move_.reduction->to_size : 1;
      nest.axes.push_back({to.part.field_size / nest.element,
                           from.repeated ? 0 : strand.source_element(), nest.element});
    }
    return strand;
  }

  void add(const Strand& prototype, const Part& from, const Part& to) {
    for (Nest& nest : nests_between(from, to, prototype.nest)) {
      simplify(nest, prototype.element());
      // Fields that are neighbours on both sides move as one.
      if (!strands_.empty() && !prototype.reduction && alike(strands_.back(), prototype) &&
          absorb_adjacent(strands_.back().nest, nest)) {
        has_absorbed_ = true;
        continue;
      }
      strands_.push_back(prototype);
      strands_.back().nest = std::move(nest);
    }
  }

  void add_sparse(Strand strand, const Part& from, const Part& to) {
    std::shared_ptr<const BoxList> boxes = surveyor_.within(to.bounds);
    const std::int64_t large = boxes->size() <= kTuning.few_boxes
                                   ? 0
                                   : kTuning.large_box_bytes / (to.field_size * to.field_count);
    const auto is_large = [&](std::size_t i) {
      return boxes->starts[i + 1] - boxes->starts[i] > large;
    };
    std::size_t large_count = 0;
    for (std::size_t i = 0; i < boxes->size(); ++i) {
      if (!is_large(i)) continue;
      ++large_count;
      Box box = box_at(*boxes, i);
      translate(box, move_.space.box.lo, to.bounds.lo);
      box = product(box, {{to.first_field}, {to.field_count}});
      add(strand, narrowed(from, box), narrowed(to, box));
    }
    if (large_count == boxes->size()) return;
    if (large_count != 0) {
      PackedBoxes small(boxes->rank);
      for (std::size_t i = 0; i < boxes->size(); ++i) {
        if (!is_large(i)) small.push_back(box_at(*boxes, i));
      }
      boxes = std::move(small).into_list();
    }
    const std::size_t rank = boxes->rank;
    add_toured(std::move(strand),
               surveyor_.tour(boxes, rank, std::array{&to, &from}, Sequence::memory), rank, from,
               to);
  }

  void add_indirect(Strand strand, const Part& from, const Part& to, const Piece& source,
                    const Piece& destination) {
    const std::size_t rank = (source.target ? move_.gather : move_.scatter).end->array_rank;
    const Box points = dimensions(to.bounds, 0, rank);
    const std::shared_ptr<const BoxList> boxes = surveyor_.within(points);
    if (boxes && boxes->size() == 0) return;

    const BadIndex policy = move_.on_bad_index;
    std::vector<std::pair<std::optional<Lookup>*, Reader>> readers;
    if (source.target) {
      readers.emplace_back(&strand.gather,
                           reader(move_.gather, source.memory, source.target, points));
      if (policy == BadIndex::skip) {
        readers.emplace_back(&strand.guard,
                             reader(move_.gather, destination.memory, source.target, points));
      }
    }
    if (destination.target) {
      readers.emplace_back(&strand.scatter,
                           reader(move_.scatter, destination.memory, destination.target, points));
    }
    strand.counts_bad = policy == BadIndex::fail;
    strand.reads_zeros = policy == BadIndex::zero && source.target;

    std::vector<const Part*> operands{&to, &from};
    for (const auto& [lookup, made] : readers) operands.push_back(&made.operand);
    const bool last_wins = destination.target && strand.repeats && !strand.reduction;
    Tour tour =
        surveyor_.tour(boxes, rank, operands, last_wins ? Sequence::domain : Sequence::memory);
    for (std::size_t i = 0; i < readers.size(); ++i) {
      readers[i].second.lookup.walk = std::move(tour.walks[2 + i]);
      *readers[i].first = std::move(readers[i].second.lookup);
    }
    add_toured(std::move(strand), std::move(tour), rank, from, to);
  }

  /// The tour covers the first `rank` dimensions, and its first walks are of `to` and `from`.
  void add_toured(Strand strand, Tour tour, std::size_t rank, const Part& from, const Part& to) {
    strand.points = std::move(tour.points);
    strand.nest.to_walk = std::move(tour.walks[0]);
    strand.nest.from_walk = std::move(tour.walks[1]);
    add(strand, first_point(from, rank), first_point(to, rank));
  }

  const Move& move_;
  Surveyor surveyor_;
  bool by_field_ = false;
  bool has_absorbed_ = false;
  Strands strands_;
};

}  // namespace

Strands cut(const Move& move) { return Cutter(move).cut(); }

Strands index_checks(const Space& space, const Pieces& pieces, const Indexing& indexing) {
  Strands checks;
  Surveyor surveyor(space);
  const Box points = dimensions(space.box, 0, indexing.end->array_rank);
  for (const Piece& piece : pieces) {
    const auto same_boxes = [&](const Strand& check) {
      return holds_same_points(*check.gather->target, *piece.target);
    };
    if (std::ranges::any_of(checks, same_boxes)) continue;
    Reader made = reader(indexing, piece.memory, piece.target, points);
    Tour tour = surveyor.tour(space.boxes, points.rank(), std::array{&std::as_const(made.operand)},
                              Sequence::boxes);
    const Walk still{.per_coordinate = std::vector<std::int64_t>(tour.points.order.size())};
    made.lookup.walk = std::move(tour.walks[0]);
    const Memory home = made.lookup.memory;
    checks.push_back({.nest = {.from_walk = still, .to_walk = still},
                      .points = std::move(tour.points),
                      .from = home,
                      .to = home,
                      .gather = std::move(made.lookup),
                      .counts_bad = true});
  }
  return checks;
}

}  // namespace ferry::runtime
