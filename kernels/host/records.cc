#include "kernels/host/records.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/host/conveyor.h"
#include "kernels/host/copy.h"
#include "kernels/host/record_plan.h"

namespace ferry::host {
namespace {

/// Goes over each tile of records once for each group of small fields, and once for each other
/// field.
class RecordMover {
 public:
  /// `belt` may be null.
  RecordMover(const Transpose& table, const Task& task, RecordPlan& plan, Belt* belt)
      : nests_(table.nests),
        task_(task),
        unpacks_(table.records_in_source),
        plan_(plan),
        belt_(belt),
        conveyor_(belt),
        stride_(nests_[0].axes[plan.order[0]].*plan.record_stride),
        row_stride_(nests_[0].axes[plan.order[plan.rows_axis]].*plan.record_stride) {}

  void move(Portion portion) {
    Axes grid;
    for (const Cut& cut : plan_.cuts) grid.push_back({cut.count});
    const Range tiles = portion.of(volume(grid));
    Odometer tile(grid, tiles.begin);
    Odometer next(grid, tiles.begin);
    for (std::int64_t t = tiles.begin - 1; t < tiles.end; ++t) {
      if (!plan_.lines.empty() && t + 1 < tiles.end) {
        look_ahead(next);
        next.advance();
      }
      if (t < tiles.begin) continue;
      move_tile(tile);
      tile.advance();
    }
    if (belt_ != nullptr) belt_->finish();
  }

 private:
  /// Where a nest has a point, given in the plan's order.
  std::byte* address(const Nest& nest, Operand Nest::*operand, std::int64_t Axis::*stride,
                     const Counters& point) const {
    std::byte* at = task_.address(nest.*operand);
    for (std::size_t a = 0; a < plan_.order.size(); ++a) {
      at += point[a] * nest.axes[plan_.order[a]].*stride;
    }
    return at;
  }
  std::byte* in_records(const Counters& point) const {
    return address(nests_[0], plan_.record_operand, plan_.record_stride, point);
  }
  std::byte* in_array(std::size_t n, const Counters& point) const {
    return address(nests_[n], plan_.array_operand, plan_.array_stride, point);
  }

  void look_ahead(const Odometer& tile) {
    Counters corner;
    std::int64_t bytes = plan_.payload;
    for (std::size_t a = 0; a < plan_.cuts.size(); ++a) {
      corner[a] = tile.digit(a) * plan_.cuts[a].size;
      bytes *= plan_.cuts[a].size;
    }
    conveyor_.finish_lookahead();
    aheads_.clear();
    for (std::size_t n = 0; n < plan_.lines.size(); ++n) {
      if (plan_.lines[n].empty()) continue;
      aheads_.push_back({n == 0 ? in_records(corner) : in_array(n - 1, corner), plan_.lines[n]});
    }
    conveyor_.look_ahead(aheads_, bytes);
  }

  void move_tile(const Odometer& tile) {
    Axes rest;
    for (std::size_t a = 0; a < plan_.cuts.size(); ++a) {
      rest.push_back({plan_.cuts[a].extent_of(tile.digit(a))});
    }
    const std::int64_t count = std::exchange(rest[0].extent, 1);
    const std::int64_t rows = std::exchange(rest[plan_.rows_axis].extent, 1);
    Odometer within(rest);
    do {
      Counters point;
      for (std::size_t a = 0; a < rest.size(); ++a) {
        point[a] = tile.digit(a) * plan_.cuts[a].size + within.digit(a);
      }
      for (std::size_t n = 0; n < nests_.size(); ++n) plan_.columns[n].array = in_array(n, point);
      belt_ != nullptr ? stream_row(in_records(point), count)
                       : move_rows(in_records(point), count, rows);
    } while (within.advance());
  }

  void stream_row(std::byte* records, std::int64_t count) {
    auto& runs = runs_[belt_->filling];
    runs.clear();
    if (unpacks_) {
      std::int64_t staged = 0;
      for (Column& column : plan_.columns) {
        runs.push_back({staged, reinterpret_cast<std::intptr_t>(column.array), column.size});
        column.array = belt_->stage() + staged;
        staged += count * column.size;
      }
    } else {
      runs.push_back({0, reinterpret_cast<std::intptr_t>(records), stride_});
      records = belt_->stage();
    }
    if (plan_.has_gaps) {
      for (const Run& run : runs) {
        prefetch(reinterpret_cast<const std::byte*>(run.to));
        prefetch(reinterpret_cast<const std::byte*>(run.to + count * run.width - 1));
      }
    }
    move_rows(records, count, 1);
    belt_->send(nullptr, runs, count, 0);
  }

  void move_rows(std::byte* records, std::int64_t count, std::int64_t rows) {
    for (FieldGroup& group : plan_.fields->groups) {
      group.move({records, count, rows, row_stride_, plan_.columns.data(), conveyor_});
    }
    for (const std::size_t n : plan_.fields->others) {
      const auto [offset, size, row_stride, array] = plan_.columns[n];
      Plane plane = unpacks_ ? Plane{array,
                                     records + offset,
                                     size,
                                     {count, stride_, size},
                                     {rows, row_stride_, row_stride}}
                             : Plane{records + offset,
                                     array,
                                     size,
                                     {count, size, stride_},
                                     {rows, row_stride, row_stride_}};
      if (rows == 1 && !conveyor_.is_idle()) {
        copy_course({.to = plane.to,
                     .from = plane.from,
                     .element = size,
                     .extent = count,
                     .step = {plane.inner.from, plane.inner.to, 0, 0},
                     .conveyor = conveyor_});
        continue;
      }
      // A loop of a few turns costs more than its moves do.
      if (count < 8 && count < rows) std::swap(plane.inner, plane.outer);
      conveyor_.note(count * rows * size);
      copy_cached(plane);
    }
  }

  std::span<const Nest> nests_;
  const Task& task_;
  bool unpacks_;
  RecordPlan& plan_;
  Belt* belt_;
  Conveyor conveyor_;
  /// Of records: along a row, and from row to row.
  std::int64_t stride_;
  std::int64_t row_stride_;
  detail::InlineVector<Lookahead, 32> aheads_;
  /// For each of the belt's stages.
  std::array<detail::InlineVector<Run, 32>, 2> runs_;
};

/// Whether the rows are too short for squares, and the records so small that a cell of one field
/// spans several rows.
bool has_tiny_rows(const Transpose& table) {
  const auto [extent, from, to] = table.nests[0].axes[0];
  const std::int64_t record = table.records_in_source ? from : to;
  return cell_vectors().masks && extent < kLine / 4 && record > 0 && record <= kLine / 2 &&
         (table.records_in_source ? to : from) == table.nests[0].element &&
         volume(table.nests[0].axes) >= kTuning.least_cell_elements;
}

/// Goes over slabs that stay cached, once for each field.
void move_nest_by_nest(const Transpose& table, const Task& task, Portion portion, Mover& mover) {
  constexpr std::int64_t kSlabRecords = 8192;
  const std::span<const Axis> axes = table.nests[0].axes;
  Counters extents;
  std::ranges::transform(axes, extents.begin(), &Axis::extent);
  const auto move_slab = [&](const Counters& lo, const Counters& size) {
    for (const Nest& nest : table.nests) {
      Block slab = block_of(nest, task);
      for (std::size_t a = 0; a < axes.size(); ++a) {
        slab.from += lo[a] * nest.axes[a].from;
        slab.to += lo[a] * nest.axes[a].to;
        slab.axes[a].extent = size[a];
      }
      slab.simplify(true);
      mover.move(slab);
    }
  };
  // In whole rows, so that slabs have few shapes.
  const std::int64_t length = axes[0].extent;
  const Range rows = portion.of(volume(axes) / length);
  const std::int64_t batch = kSlabRecords / length;
  for (std::int64_t row = rows.begin; row < rows.end; row += batch) {
    const Range records{row * length, std::min(row + batch, rows.end) * length};
    for_each_slab({extents.data(), axes.size()}, records, move_slab);
  }
}

/// Apart from its caller, which then does not pay for the belt's frame.
[[gnu::noinline]] void stream_records(const Transpose& table, const Task& task, RecordPlan& plan,
                                      Portion portion) {
  Belt belt;
  RecordMover(table, task, plan, &belt).move(portion);
}

}  // namespace

void move_records(const Transpose& table, const Task& task, Portion portion, Mover& mover) {
  if (has_tiny_rows(table)) return move_nest_by_nest(table, task, portion, mover);
  const RecordTerms terms{table, mover.prefetches_tiles(), mover.streams()};
  PlanCache::with<RecordPlan>(mover.plans(), terms, [&](RecordPlan& plan) {
    plan.streams ? stream_records(table, task, plan, portion)
                 : RecordMover(table, task, plan, nullptr).move(portion);
  });
}

}  // namespace ferry::host
