#include "kernels/host/cell_plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

namespace ferry::host {
namespace {

/// Where the offsets along a part come from. Axes that run on in the destination may lie anyhow in
/// the source, and still count as one, with a table of rows; and the other way round for columns.
enum class Tabled : std::uint8_t { no, rows, columns };

/// An axis of the tile, or a chain of them that runs on without a gap on one side.
struct Part {
  Cut cut;
  CellLoop loop;
  Tabled tabled = Tabled::no;
  /// How much of it one vector reaches on each side.
  std::int64_t in_destination = 1;
  std::int64_t in_source = 1;
};

/// How a cell takes a part: some points in each lane, times some rows or some columns.
struct Split {
  std::int64_t lane = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  /// The points that the last row or column has in common with the one before.
  std::int64_t overlap = 0;

  std::int64_t size() const { return lane * rows * columns - overlap; }
  /// Adds the rows, or the columns, to a list of their offsets.
  template <class Offsets>
  void list(std::int64_t Split::*count, std::int64_t stride, Offsets& offsets) const {
    if (this->*count > 1) offsets.extend(size(), stride, lane);
  }
};

struct Choice {
  detail::InlineVector<Split, kMaxLoops> splits{};
  std::int64_t side = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  double cycles_per_element = 0;
};

/// Consecutive parts in the order of one side.
struct Chain {
  const Order& order;
  std::int64_t Axis::*stride;
  std::int64_t Part::*own;
  std::int64_t Part::*other;
  Order members{};
  std::size_t next = 0;
};

class Planner {
 public:
  Planner(std::span<const Axis> axes, const Cuts& cuts, std::int64_t element, CellTables& tables)
      : axes_(axes), cuts_(cuts), element_(element), tables_(tables) {}

  CellLoops plan(Cell& cell, bool is_staged) {
    CellLoops loops = element_loops(axes_, cuts_);
    if (2 * element_ > vectors_.width) return loops;
    for (const CellLoop& loop : loops) parts_.push_back({cuts_[loop.axis], loop});
    open_windows();
    if (link_chains()) open_windows();

    // Lanes need be no wider than what both windows have in common.
    std::int64_t common = element_;
    for (const Part& part : parts_) {
      common = std::min(common * std::min(part.in_destination, part.in_source), vectors_.width);
    }
    const bool one_move = std::has_single_bit(static_cast<std::uint64_t>(element_));
    Choice best{.cycles_per_element = (one_move ? 1 : 1.25) * kTuning.element_cycles};
    for (std::int64_t lane = power_of_two_from(common); lane >= element_; lane /= 2) {
      Choice choice = choose(lane);
      if (choice.cycles_per_element < best.cycles_per_element) best = std::move(choice);
    }
    if (best.splits.empty()) return loops;

    describe(best, cell);
    if (vectors_.cells > 1) pair_up(cell, is_staged ? &Spot::from : &Spot::to);
    loops.clear();
    for (const Part& part : parts_) loops.push_back(part.loop);
    return loops;
  }

 private:
  /// Finds how much of the tile one vector reaches, on each side.
  void open_windows() {
    Axes firsts;
    in_destination_.clear();
    for (Part& part : parts_) {
      in_destination_.push_back(static_cast<std::uint8_t>(firsts.size()));
      firsts.push_back(part.loop.first);
      part.in_destination = 1;
      part.in_source = part.loop.first.from == 0 && part.tabled == Tabled::no ? kLine : 1;
    }
    in_source_ = source_order(firsts);

    const auto open = [&](const Order& order, std::int64_t Axis::*side, std::int64_t Part::*reach,
                          Tabled foreign, bool gaps) {
      std::int64_t span = element_;
      for (const std::size_t p : order) {
        Part& part = parts_[p];
        const std::int64_t stride = std::abs(part.loop.first.*side);
        if (part.tabled == foreign || span + stride > vectors_.width) return;
        if (stride != span && !gaps) return;
        part.*reach = std::min(part.cut.least(), (vectors_.width - span) / stride + 1);
        span += (part.*reach - 1) * stride;
        if (part.*reach < part.cut.most() || part.tabled != Tabled::no) return;
      }
    };
    open(in_destination_, &Axis::to, &Part::in_destination, Tabled::columns, vectors_.masks);
    open(in_source_, &Axis::from, &Part::in_source, Tabled::rows, true);
  }

  /// Whether part `outer` goes on where `inner` ends, and neither is in the other side's window.
  bool links(const Chain& chain, std::size_t inner, std::size_t outer) const {
    const Part& a = parts_[inner];
    const Part& b = parts_[outer];
    return a.*chain.other == 1 && b.*chain.other == 1 && a.cut.size == a.cut.last &&
           b.loop.first.*chain.stride == a.loop.first.*chain.stride * a.cut.size &&
           std::abs(b.loop.first.*chain.stride) * b.cut.most() <=
               CellTables::Table::kCapacity * element_;
  }

  /// Takes the last parts of a window.
  void start(Chain& chain) const {
    const Order& order = chain.order;
    while (chain.next < order.size() && parts_[order[chain.next]].*chain.own > 1) ++chain.next;
    if (chain.next == 0) return;
    std::size_t first = chain.next - 1;
    while (first > 0 && links(chain, order[first - 1], order[first])) --first;
    chain.members.append({order.data() + first, chain.next - first});
  }

  /// Takes one more part, if cells would otherwise overlap much at the chain's end.
  bool lengthen(Chain& chain, const Chain& rival) const {
    if (chain.members.empty() || chain.next == chain.order.size()) return false;
    const Part& last = parts_[chain.members.back()];
    const std::int64_t bytes = std::abs(last.loop.first.*chain.stride) * last.cut.size;
    const std::int64_t padded = bytes / element_ * power_of_two_from(element_);
    const std::uint8_t next = chain.order[chain.next];
    if (padded % vectors_.width == 0 || padded >= 4 * vectors_.width ||
        !links(chain, chain.members.back(), next) || std::ranges::count(rival.members, next) > 0) {
      return false;
    }
    chain.members.push_back(next);
    ++chain.next;
    return true;
  }

  /// Merges short axes at the end of each window, so that cells are full. Says whether it did.
  bool link_chains() {
    Chain rows{in_destination_, &Axis::to, &Part::in_destination, &Part::in_source};
    Chain columns{in_source_, &Axis::from, &Part::in_source, &Part::in_destination};
    start(rows);
    start(columns);
    for (bool grew = true; grew;) {
      grew = lengthen(rows, columns);
      grew |= lengthen(columns, rows);
    }
    if (rows.members.size() < 2 && columns.members.size() < 2) return false;
    merge(rows.members, Tabled::rows, row_axes_);
    merge(columns.members, Tabled::columns, column_axes_);
    const Part* const end = std::remove_if(parts_.begin(), parts_.end(),
                                           [](const Part& part) { return part.cut.count == 0; });
    while (parts_.end() != end) parts_.pop_back();
    return true;
  }

  /// The first member stands for all; the others are left with no count.
  void merge(const Order& members, Tabled tabled, Order& axes) {
    if (members.size() < 2) return;
    for (const std::size_t p : members) axes.push_back(std::uint8_t(parts_[p].loop.axis));
    Part& whole = parts_[members[0]];
    whole.tabled = tabled;
    for (std::size_t m = 1; m < members.size(); ++m) {
      Part& outer = parts_[members[m]];
      const std::int64_t inner = whole.cut.size;
      whole.cut = {inner * outer.cut.size, outer.cut.count, inner * outer.cut.last};
      whole.loop.axis = outer.loop.axis;
      whole.loop.inner = inner;
      outer.cut.count = 0;
    }
  }

  /// The largest cell with lanes of this many bytes.
  Choice choose(std::int64_t lane) const {
    Choice choice;
    std::int64_t held = element_;
    for (const Part& part : parts_) {
      const std::int64_t common = std::min(part.in_destination, part.in_source);
      std::int64_t points = common > 1 ? std::min(common, lane / held) : 1;
      // Without masks a store can have no gaps, so lanes must divide a part that it covers.
      while (!vectors_.masks && part.in_destination == part.cut.most() &&
             part.cut.most() % points != 0)
        --points;
      choice.splits.push_back({.lane = points});
      held *= points;
    }
    const std::int64_t side = vectors_.width / lane;
    std::int64_t span = element_;
    for (const std::size_t p : in_destination_) {
      const Part& part = parts_[p];
      Split& split = choice.splits[p];
      if (part.in_destination == 1) break;
      take(part, part.in_destination, side / choice.rows, split, &Split::rows);
      choice.rows *= split.rows;
      span += (split.size() - 1) * part.loop.first.to;
    }
    for (const std::size_t p : in_source_) {
      const Part& part = parts_[p];
      Split& split = choice.splits[p];
      if (part.in_source == 1) break;
      if (split.rows > 1) continue;
      take(part, part.in_source, side / choice.columns, split, &Split::columns);
      choice.columns *= split.columns;
    }
    choice.side = power_of_two_from(std::max(choice.rows, choice.columns));
    const bool storable = vectors_.masks || (span == held * choice.rows && span >= 4);
    choice.cycles_per_element =
        storable && tables_fit(choice) ? cycles_per_element(choice, span) : 1e9;
    return choice;
  }

  bool tables_fit(const Choice& choice) const {
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      if (parts_[p].tabled == Tabled::no) continue;
      const std::int64_t entries = parts_[p].tabled == Tabled::rows ? choice.rows : choice.columns;
      if (entries * parts_[p].cut.most() > CellTables::Table::kCapacity * choice.splits[p].size()) {
        return false;
      }
    }
    return true;
  }

  /// Gives a part up to `room` rows or columns, within the `reach` of their window. A short part is
  /// taken whole, or else shared evenly among the few cells that it needs.
  void take(const Part& part, std::int64_t reach, std::int64_t room, Split& split,
            std::int64_t Split::*count) const {
    const std::int64_t most = std::min(reach / split.lane, room);
    const std::int64_t lanes = divide_up(part.cut.size, split.lane);
    if (!vectors_.masks || part.cut.count > 1 || lanes > 4 * most) {
      split.*count = most;
    } else if (reach >= part.cut.size && lanes <= room) {
      split.*count = lanes;
      split.overlap = lanes * split.lane - part.cut.size;
    } else {
      split.*count = divide_up(lanes, divide_up(lanes, most));
    }
  }

  double cycles_per_element(const Choice& choice, std::int64_t span) const {
    const std::int64_t rounds = std::countr_zero(static_cast<std::uint64_t>(choice.side));
    const double shuffles = double(choice.side * rounds + choice.rows + choice.columns);
    const double stores =
        double(choice.columns) * (vectors_.masks || span == vectors_.width ? 1 : 2.5);
    const double accesses = (double(choice.rows) / 2 + stores) * (vectors_.masks ? 1.5 : 1);
    double cycles =
        (kTuning.cell_cycles + shuffles * kTuning.shuffle_cycles) / double(vectors_.cells) +
        accesses;
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      const std::int64_t size = choice.splits[p].size();
      const std::int64_t extent = parts_[p].cut.size;
      if (size > 1) cycles *= double(divide_up(extent, size)) / double(extent);
    }
    return cycles;
  }

  void describe(const Choice& choice, Cell& cell) {
    using Bytes = Lattice<std::int64_t, kLine>;
    Bytes lane_from;
    Bytes lane_to;
    Bytes row_to;
    Bytes column_from;
    lane_from.extend(element_, 1);
    lane_to.extend(element_, 1);
    std::int64_t lowest = 0;
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      const Split& split = choice.splits[p];
      const Axis& axis = parts_[p].loop.first;
      parts_[p].loop.by = split.size();
      lane_from.extend(split.lane, axis.from);
      lane_to.extend(split.lane, axis.to);
      split.list(&Split::rows, axis.to, row_to);
      lowest += ((split.columns > 1 ? split.size() : split.lane) - 1) *
                std::min<std::int64_t>(axis.from, 0);
    }
    for (const std::size_t p : in_source_) {
      const Split& split = choice.splits[p];
      split.list(&Split::columns, parts_[p].loop.first.from, column_from);
    }
    cell.cycles = choice.cycles_per_element;
    cell.side = choice.side;
    cell.rows = choice.rows;
    cell.columns = choice.columns;
    cell.bytes = choice.rows * choice.columns * lane_to.size();
    list_offsets(choice, lowest);

    const std::int64_t pitch = vectors_.width / choice.side;
    for (std::int64_t b = 0; b < lane_to.size(); ++b) {
      for (std::int64_t j = 0; j < choice.columns; ++j) {
        const std::int64_t at = column_from[j] + lane_from[b] - lowest;
        cell.source.pick(j * pitch + b, at);
        cell.source.mask |= std::uint64_t{1} << at;
      }
      for (std::int64_t k = 0; k < choice.rows; ++k) {
        const std::int64_t at = row_to[k] + lane_to[b];
        cell.destination.pick(at, choice.side == 1 ? cell.source.picks[b] : k * pitch + b);
        cell.destination.mask |= std::uint64_t{1} << at;
      }
    }
    const auto is_even = [](const CellTables::Table& table) {
      for (std::int64_t k = 2; k < table.size(); ++k) {
        if (table[k] - table[k - 1] != table[1] - table[0]) return false;
      }
      return true;
    };
    cell.is_even = row_axes_.empty() && column_axes_.empty() && is_even(tables_.rows) &&
                   is_even(tables_.columns);
    cell.columns_abut = column_axes_.empty();
    for (std::int64_t j = 0; j < choice.columns; ++j) {
      cell.columns_abut &= tables_.columns[j] == j * choice.rows * lane_to.size();
    }
  }

  /// Makes one loop take two cells at a time. It is best if few are then moved twice, and if one
  /// access on the `paired` side serves both.
  void pair_up(Cell& cell, std::int64_t Spot::*paired) {
    const auto cost = [&](const Part& part) {
      const CellLoop& loop = part.loop;
      const std::int64_t both = std::min(2 * loop.by, part.cut.least());
      const double twice =
          2.0 * double(divide_up(part.cut.size, both)) / double(divide_up(part.cut.size, loop.by));
      return loop.step.*paired * loop.by == vectors_.width ? 0.75 * twice : twice;
    };
    Part& part = *std::ranges::min_element(parts_, {}, cost);
    CellLoop& loop = part.loop;
    if (part.cut.least() <= loop.by) return;
    const std::int64_t apart = std::min(loop.by, part.cut.least() - loop.by);
    cell.twin = loop.step * apart;
    cell.twin_entry = loop.entry_step * apart;
    loop.by += apart;
  }

  /// A chain comes last in its table, and whole, so that its loop can step through the entries.
  void list_offsets(const Choice& choice, std::int64_t lowest) {
    tables_.rows.reset(lowest);
    tables_.columns.reset();
    for (std::size_t p = 0; p < parts_.size(); ++p) {
      const Split& split = choice.splits[p];
      if (parts_[p].tabled != Tabled::no) continue;
      split.list(&Split::rows, parts_[p].loop.first.from, tables_.rows);
    }
    for (const std::size_t p : in_source_) {
      const Split& split = choice.splits[p];
      if (parts_[p].tabled != Tabled::no) continue;
      split.list(&Split::columns, parts_[p].loop.first.to, tables_.columns);
    }
    for (Part& part : parts_) {
      CellLoop& loop = part.loop;
      if (part.tabled == Tabled::rows) loop.step.from = 0;
      if (part.tabled == Tabled::rows) loop.entry_step.from = tables_.rows.size();
      if (part.tabled == Tabled::columns) loop.step.to = 0;
      if (part.tabled == Tabled::columns) loop.entry_step.to = tables_.columns.size();
    }
    for (const std::size_t a : row_axes_) tables_.rows.extend(cuts_[a].most(), axes_[a].from);
    for (const std::size_t a : column_axes_) {
      tables_.columns.extend(cuts_[a].most(), axes_[a].to);
    }
  }

  std::span<const Axis> axes_;
  const Cuts& cuts_;
  std::int64_t element_;
  CellTables& tables_;
  CellVectors vectors_ = cell_vectors();
  detail::InlineVector<Part, kMaxLoops> parts_;
  /// The parts, nearest first on each side.
  Order in_destination_;
  Order in_source_;
  /// The axes of each chain.
  Order row_axes_;
  Order column_axes_;
};

}  // namespace

CellLoops plan_cells(std::span<const Axis> axes, const Cuts& cuts, std::int64_t element, Cell& cell,
                     CellTables& tables, bool is_staged) {
  return Planner(axes, cuts, element, tables).plan(cell, is_staged);
}

CellLoops element_loops(std::span<const Axis> axes, const Cuts& cuts) {
  CellLoops loops;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    const Axis& axis = axes[a];
    if (cuts[a].most() > 1)
      loops.push_back({.axis = a, .step = {axis.from, axis.to}, .first = axis});
  }
  return loops;
}

}  // namespace ferry::host
