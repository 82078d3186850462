#include "kernels/host/records.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "kernels/host/conveyor.h"
#include "kernels/host/copy.h"
#include "kernels/host/record_plan.h"
#include "kernels/host/watch.h"

namespace ferry::host {
namespace {

/// A line's worth of records takes 1 to 3 ns from the last cache, and 10 or more from memory.
constexpr std::chrono::nanoseconds kSlowLine{4};

/// Goes over each tile of records once for each group of small fields, and once for each other
/// field.
class RecordMover {
 public:
  /// `belt` may be null.
  RecordMover(const Transpose& table, const Task& task, RecordPlan& plan, Belt* belt)
      : plan_(plan),
        fields_(table.nests.size()),
        record_column_(plan.record_column()),
        belt_(belt),
        conveyor_(belt) {
    for (const Nest& nest : table.nests) {
      arrays_.push_back(task.address(plan.unpacks ? nest.to : nest.from));
    }
    records_ = task.address(plan.unpacks ? table.nests[0].from : table.nests[0].to);
    for (std::size_t n = 0; n < plan.lane_places.size(); ++n) {
      plan.columns[record_column_ + 1 + n].first = stage_.data() + plan.lane_places[n];
    }
  }

  void move(Portion portion, bool is_far) {
    Axes grid;
    for (const std::size_t a : plan_.walk) grid.push_back({plan_.ways[a].cut.count});
    const auto [begin, end] = portion.of(volume(grid));
    Watch watch(is_far, end - begin, plan_.tile_bytes, plan_.tile_bytes / kLine * kSlowLine);
    Odometer place(grid, begin);
    if (is_far && begin < end) look_ahead(tile_at(place));
    for (std::int64_t t = begin; t < end; ++t) {
      const Tile tile = tile_at(place);
      place.advance();
      if (t + 1 < end && watch.is_far()) look_ahead(tile_at(place));
      move_tile(tile);
    }
    if (belt_ != nullptr) belt_->finish();
  }

 private:
  using Way = RecordPlan::Way;

  /// By the plan's axes.
  struct Tile {
    Counters corner;
    Counters extents;
  };

  Tile tile_at(const Odometer& place) const {
    Tile tile;
    for (std::size_t k = 0; k < plan_.walk.size(); ++k) {
      const Cut& cut = plan_.ways[plan_.walk[k]].cut;
      tile.corner[plan_.walk[k]] = place.digit(k) * cut.size;
      tile.extents[plan_.walk[k]] = cut.extent_of(place.digit(k));
    }
    return tile;
  }
  std::byte* in_records(const Counters& point) const {
    std::byte* at = records_;
    for (std::size_t a = 0; a < plan_.ways.size(); ++a) at += point[a] * plan_.ways[a].in_records;
    return at;
  }
  std::byte* in_array(std::size_t n, const Counters& point) const {
    std::byte* at = arrays_[n];
    for (std::size_t a = 0; a < plan_.ways.size(); ++a) at += point[a] * plan_.ways[a].in_arrays[n];
    return at;
  }

  void look_ahead(const Tile& tile) {
    const std::vector<Lines>& lines = plan_.lines();
    conveyor_.finish_lookahead();
    aheads_.clear();
    for (std::size_t n = 0; n <= fields_; ++n) {
      if (lines[n].empty()) continue;
      aheads_.push_back(
          {n == fields_ ? in_records(tile.corner) : in_array(n, tile.corner), lines[n]});
    }
    conveyor_.look_ahead(aheads_, plan_.tile_bytes);
  }

  /// At least so many bytes of the source lie beyond a tile, in each of its arrays.
  std::int64_t margin(const Tile& tile) const {
    std::int64_t bytes = 0;
    for (std::size_t a = 0; a < plan_.ways.size(); ++a) {
      const Way& way = plan_.ways[a];
      bytes += way.in_source * (way.in_source < 0 ? -tile.corner[a]
                                                  : way.extent - tile.corner[a] - tile.extents[a]);
    }
    return bytes;
  }

  void move_tile(const Tile& tile) {
    has_margin_ = (plan_.stages && plan_.unpacks) || margin(tile) >= kLine;
    std::byte* const records = in_records(tile.corner);
    if (!plan_.stages) return move_rows(tile, records);
    if (plan_.unpacks) copy_staged(tile, records);
    move_rows(tile, stage_.data());
    if (plan_.unpacks) return;
    if (belt_ == nullptr) return copy_staged(tile, records);
    copy_staged(tile, belt_->stage());
    std::int64_t count = 1;
    for (std::size_t a = 0; a < plan_.ways.size(); ++a) count *= tile.extents[a];
    auto& runs = runs_[belt_->filling];
    runs = {Run{0, reinterpret_cast<std::intptr_t>(records), plan_.payload}};
    send(runs, count);
  }

  /// Between the stage and records that have the table's strides.
  void copy_staged(const Tile& tile, std::byte* records) {
    const auto loop = [&](std::size_t k) {
      if (k >= plan_.copy_loops.size()) return Axis{};
      const std::size_t a = plan_.copy_loops[k];
      const Way& way = plan_.ways[a];
      return plan_.unpacks ? Axis{tile.extents[a], way.in_records, way.in_rows}
                           : Axis{tile.extents[a], way.in_rows, way.in_records};
    };
    std::int64_t run = plan_.payload;
    for (std::size_t a = 0; a < plan_.copied_run_axes; ++a) run *= tile.extents[a];
    std::byte* const to = plan_.unpacks ? stage_.data() : records;
    const std::byte* const from = plan_.unpacks ? records : stage_.data();
    Axes rest;
    for (std::size_t k = 2; k < plan_.copy_loops.size(); ++k) rest.push_back(loop(k));
    Odometer plane(rest);
    do {
      copy_cached({to + plane.to(), from + plane.from(), run, loop(0), loop(1)});
    } while (plane.advance());
  }

  void move_rows(const Tile& tile, std::byte* records) {
    const std::int64_t count = plan_.row_length([&](std::size_t a) { return tile.extents[a]; });
    const std::int64_t rows = plan_.rows_axis == 0 ? 1 : tile.extents[plan_.rows_axis];
    Axes rest;
    for (std::size_t a = 0; a < plan_.ways.size(); ++a) {
      const bool is_covered = a < plan_.row_axes || a == plan_.rows_axis;
      rest.push_back({is_covered ? 1 : tile.extents[a], plan_.ways[a].in_rows, 0});
    }
    Odometer within(rest);
    do {
      Counters point;
      for (std::size_t a = 0; a < rest.size(); ++a) point[a] = tile.corner[a] + within.digit(a);
      aim(point, records + within.from());
      const bool streams = belt_ != nullptr && (plan_.unpacks || !plan_.stages);
      streams ? stream_row(count) : move_fields(count, rows / plan_.fold);
      if (rows % plan_.fold == 0) continue;
      // The last fold is pulled back to overlap the one before.
      point[plan_.rows_axis] += rows - plan_.fold;
      aim(point, in_records(point));
      move_fields(count, 1);
    } while (within.advance());
  }

  /// Starts the columns at a point.
  void aim(const Counters& point, std::byte* records) {
    Column* const columns = plan_.columns.data();
    for (std::size_t n = 0; n < fields_; ++n) {
      std::byte* first = in_array(n, point);
      columns[n].first = first;
      for (std::size_t k = n + fields_; k < record_column_; k += fields_) {
        columns[k].first = first += plan_.ways[plan_.rows_axis].in_arrays[n];
      }
    }
    columns[record_column_].first = records;
  }

  void stream_row(std::int64_t count) {
    auto& runs = runs_[belt_->filling];
    runs.clear();
    std::int64_t staged = 0;
    const std::span<Column> columns = plan_.columns;
    for (Column& column : plan_.unpacks ? columns.first(fields_) : columns.subspan(fields_, 1)) {
      runs.push_back({staged, reinterpret_cast<std::intptr_t>(column.first), column.size});
      column.first = belt_->stage() + staged;
      staged += count * column.size;
    }
    move_fields(count, 1);
    send(runs, count);
  }

  void send(std::span<const Run> runs, std::int64_t count) {
    for (const Run& run : plan_.has_gaps ? runs : runs.first(0)) {
      prefetch(reinterpret_cast<const std::byte*>(run.to));
      prefetch(reinterpret_cast<const std::byte*>(run.to + count * run.width - 1));
    }
    belt_->send(nullptr, runs, count, 0);
  }

  void move_fields(std::int64_t count, std::int64_t rows) {
    const FieldGroups& fields = *plan_.fields;
    for (const FieldGroup& group : fields.groups) {
      group.move({plan_.columns.data(), count - fields.tail, rows, has_margin_, conveyor_});
    }
    for (const Part& field : fields.grouped) {
      move_elements(field, count - fields.tail, fields.tail, rows);
    }
    for (const Part& field : fields.others) move_elements(field, 0, count, rows);
  }

  /// From record number `first` of each row.
  void move_elements(const Part& field, std::int64_t first, std::int64_t count, std::int64_t rows) {
    Column from = plan_.columns[field.column];
    Column to = plan_.columns[record_column_];
    to.first += field.offset;
    if (plan_.unpacks) std::swap(from, to);
    Plane plane{to.first + first * to.size,
                from.first + first * from.size,
                field.size,
                {count, from.size, to.size},
                {rows, from.row_stride, to.row_stride}};
    if (rows == 1 && !conveyor_.is_idle()) {
      return copy_course({.to = plane.to,
                          .from = plane.from,
                          .element = field.size,
                          .extent = count,
                          .step = {from.size, to.size},
                          .conveyor = conveyor_});
    }
    if (count < std::min(RecordPlan::kFewTurns, rows)) std::swap(plane.inner, plane.outer);
    conveyor_.note(count * rows * field.size);
    copy_cached(plane);
  }

  RecordPlan& plan_;
  std::size_t fields_;
  std::size_t record_column_;
  Belt* belt_;
  Conveyor conveyor_;
  bool has_margin_ = false;
  std::byte* records_;
  detail::InlineVector<std::byte*, 32> arrays_;
  detail::InlineVector<Lookahead, 32> aheads_;
  /// For each of the belt's stages.
  std::array<detail::InlineVector<Run, 32>, 2> runs_;
  Stage stage_;
};

/// Apart from its caller, which then does not pay for the belt's frame.
[[gnu::noinline]] void stream_records(const Transpose& table, const Task& task, RecordPlan& plan,
                                      Portion portion) {
  Belt belt;
  RecordMover(table, task, plan, &belt).move(portion, true);
}

}  // namespace

void move_records(const Transpose& table, const Task& task, Portion portion, Mover& mover) {
  const RecordTerms terms{table, mover.streams(), portion.whole};
  PlanCache::with<RecordPlan>(mover.plans(), terms, [&](RecordPlan& plan) {
    plan.streams ? stream_records(table, task, plan, portion)
                 : RecordMover(table, task, plan, nullptr).move(portion, terms.is_far);
  });
}

}  // namespace ferry::host
