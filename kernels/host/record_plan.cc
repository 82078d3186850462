#include "kernels/host/record_plan.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <utility>

#include "kernels/host/conveyor.h"

namespace ferry::host {
namespace {

/// A shorter row loses more to its ends than a pass through the stage costs: in records if that
/// pass takes them one by one, and otherwise in bytes.
constexpr std::int64_t kLongRow = 32;
constexpr std::int64_t kLongRowBytes = 2048;
/// A tile's rows are this long before it grows any other way, so that single bytes fill lines.
constexpr std::int64_t kTileRow = 96;
/// Larger records would leave a stage too few.
constexpr std::int64_t kMostStagedRecord = 512;
/// A row may take in the gaps of source arrays, if that makes it no more than so many times longer.
constexpr std::int64_t kMostStretch = 3;
/// Records that are a multiple of this apart crowd a few sets of the first-level cache.
constexpr std::int64_t kCrowdedStride = 1024;
/// With more fields in a fold, too many would share lanes.
constexpr std::int64_t kMostFoldedFields = 16;
/// With so many tiles for each portion, one more or less does not matter.
constexpr std::int64_t kManyTiles = 16;

/// Into at most `count` tiles, of a multiple of `unit`.
Cut even_cut(std::int64_t extent, std::int64_t count, std::int64_t unit) {
  const std::int64_t size = std::min(round_up(divide_up(extent, count), unit), extent);
  count = divide_up(extent, size);
  return {size, count, extent - (count - 1) * size};
}

/// The same in whole turns of the kernels, if the axis is the first.
Cut cut_axis(std::size_t axis, std::int64_t extent, std::int64_t count) {
  const std::int64_t size = axis == 0 ? extent / count : 1;
  return even_cut(extent, count, size >= 2 * kLine ? kLine : size >= 16 ? 16 : size >= 4 ? 8 : 1);
}

/// Gives a cut's last tile to the one before.
void absorb_last(Cut& cut) { cut = {cut.size, cut.count - 1, cut.size + cut.last}; }

}  // namespace

Signature RecordTerms::signature() const {
  const auto records = table.records_in_source ? &Nest::from : &Nest::to;
  const Nest& first = table.nests[0];
  Signature numbers{(table.records_in_source ? 2 : 0) | (is_far ? 1 : 0), portions,
                    std::ssize(first.axes)};
  for (const Axis& axis : first.axes) numbers.append(std::array{axis.extent, axis.from, axis.to});
  for (const Nest& nest : table.nests) {
    numbers.append(std::array{nest.element, (nest.*records).offset - (first.*records).offset});
    for (const Axis& axis : nest.axes) {
      numbers.push_back(table.records_in_source ? axis.to : axis.from);
    }
  }
  return numbers;
}

RecordPlan::RecordPlan(const RecordTerms& terms) : unpacks(terms.table.records_in_source) {
  read_table(terms.table, terms.is_far);
  choose_staging();
  // Far tiles share the cache with a belt and with those to come. Permuted ones need long runs on
  // both sides more than they need to stay in it.
  std::int64_t bytes = kTuning.record_batch_bytes * (permutes() ? 4 : 1) / (terms.is_far ? 2 : 1);
  while (!try_tiles(terms, bytes)) bytes /= 2;
  if (stages) plan_copy();
  tile_bytes = payload;
  for (const Way& way : ways) tile_bytes *= way.cut.size;
}

void RecordPlan::read_table(const Transpose& table, bool is_far) {
  const auto records = unpacks ? &Nest::from : &Nest::to;
  const Nest& first = table.nests[0];
  for (const Nest& nest : table.nests) {
    parts_.push_back(
        {parts_.size(), (nest.*records).offset - (first.*records).offset, nest.element});
    payload += nest.element;
  }
  for (std::size_t a = 0; a < first.axes.size(); ++a) {
    const auto [extent, from, to] = first.axes[a];
    Way way{.extent = extent, .in_records = unpacks ? from : to, .in_source = from};
    for (const Nest& nest : table.nests) {
      const Axis& axis = nest.axes[a];
      way.in_arrays.push_back(unpacks ? axis.to : axis.from);
      way.in_source = std::clamp(axis.from, std::min<std::int64_t>(way.in_source, 0),
                                 std::max<std::int64_t>(way.in_source, 0));
    }
    ways.push_back(way);
    in_arrays_.push_back(static_cast<std::uint8_t>(a));
  }
  std::ranges::sort(ways, {}, [&](const Way& way) {
    return std::pair(!has_pitch(way, 1), std::abs(way.in_arrays[0]));
  });
  in_records_ = in_arrays_;
  std::ranges::sort(in_records_, {}, [&](std::size_t a) { return std::abs(ways[a].in_records); });
  // The arrays have the shorter runs. Past a core's own caches, it gains a seventh to go on with
  // them.
  const bool is_large = is_far || payload * volume(first.axes) >= 4 * kTuning.far_share_bytes;
  walk = unpacks || (permutes() && is_large) ? in_arrays_ : in_records_;
}

bool RecordPlan::has_pitch(const Way& way, std::int64_t items) const {
  return std::ranges::equal(way.in_arrays, parts_, {}, {},
                            [&](const Part& field) { return field.size * items; });
}

bool RecordPlan::is_crowded() const {
  return permutes() && ways[0].in_records % kCrowdedStride == 0;
}

void RecordPlan::choose_staging() {
  ways[0].along_row = 1;
  // Records are copied whole, so they must have no padding within them.
  if (parts_.back().offset + parts_.back().size != payload || payload > kMostStagedRecord) return;
  std::int64_t points = ways[0].extent;
  std::size_t a = 1;
  for (std::int64_t length = points; a < ways.size(); points *= ways[a++].extent) {
    const std::int64_t pitch = ways[a].in_arrays[0] / parts_[0].size;
    const bool may_stretch = !unpacks && length < (permutes() ? kLongRow / 2 : kLongRow) &&
                             pitch <= kMostStretch * points;
    if (!has_pitch(ways[a], pitch) || pitch < length || (pitch > length && !may_stretch)) break;
    ways[a].along_row = pitch;
    length += (ways[a].extent - 1) * pitch;
  }
  const bool is_short = ways[0].extent < (permutes() ? kLongRow : kLongRowBytes / payload);
  stages = (a > 1 && is_short) || is_crowded();
}

bool RecordPlan::try_tiles(const RecordTerms& terms, std::int64_t bytes) {
  cut(bytes, terms.portions);
  for (row_axes = 1; stages && row_axes < ways.size(); ++row_axes) {
    if (ways[row_axes].along_row == 0 || ways[row_axes - 1].cut.count > 1) break;
  }
  // A short last row would hold the kernels to its own length.
  const auto length = [&](auto extent) {
    return row_length([&](std::size_t a) { return std::invoke(extent, ways[a].cut); });
  };
  if (length(&Cut::last) < std::min(length(&Cut::size) / 2, 2 * kLine)) {
    absorb_last(ways[row_axes - 1].cut);
  }
  const std::int64_t longest = length(&Cut::most);

  std::int64_t staged = stages ? longest * payload : 0;
  for (std::size_t a = 0; a < ways.size(); ++a) {
    Way& way = ways[a];
    way.in_rows = !stages        ? way.in_records
                  : a < row_axes ? way.along_row * payload
                                 : std::exchange(staged, staged * way.cut.most());
  }
  streams = terms.is_far && longest * payload <= Stage::kBytes && plan_stream();
  choose_rows();
  group_fields(length(&Cut::least));

  lane_places.clear();
  const std::int64_t rows = rows_axis == 0 ? 1 : ways[rows_axis].cut.most() / fold;
  for (Column& lane : std::span<Column>(columns).subspan(record_column() + 1)) {
    lane.row_stride = longest * lane.size;
    lane_places.push_back(round_up(staged, kLine));
    staged = lane_places.back() + rows * lane.row_stride;
  }
  return staged <= Stage::kBytes;
}

/// A tile grows along the arrays, and then along the records.
void RecordPlan::cut(std::int64_t bytes, std::int64_t portions) {
  for (Way& way : ways) way.cut = {1, way.extent, 1};
  std::int64_t records = 1;
  std::size_t last_grown = 0;
  const auto grow = [&](const Order& along, std::int64_t enough) {
    for (const std::size_t a : along) {
      Way& way = ways[last_grown = a];
      records /= way.cut.size;
      const std::int64_t wanted = std::max((enough + records / 3) / records, way.cut.size);
      const std::int64_t count = divide_up(way.extent, wanted + wanted / 4);
      // Cores that part along the walk's outer axis meet in one place only.
      const std::int64_t dealt = round_up(count, portions);
      const bool deals = a == walk.back() && way.extent / dealt * records >= kTileRow / 4;
      way.cut = cut_axis(a, way.extent, deals ? dealt : count);
      const bool is_uneven = way.cut.count != dealt || 2 * way.cut.last < way.cut.size;
      if (deals && permutes() && is_uneven && dealt < kManyTiles * portions) {
        way.cut = even_cut(way.extent, dealt, 1);
      }
      records *= way.cut.size;
      if (way.cut.count > 1) return;
    }
  };
  const std::int64_t record = std::max(std::abs(ways[in_records_[0]].in_records), payload);
  const std::int64_t batch = std::max<std::int64_t>(divide_up(bytes, record), 1);
  // Stores to crowded runs are up to four times slower unless the runs are long.
  grow(in_arrays_, std::min(batch, !unpacks && stages && is_crowded() ? kLongRow : kTileRow));
  grow(in_records_, batch);

  std::int64_t tiles = 1;
  for (const Way& way : ways) tiles *= way.cut.count;
  if (tiles % portions != 0 && tiles < kManyTiles * portions) {
    Way& way = ways[last_grown];
    const std::int64_t factor = portions / std::gcd(portions, tiles / way.cut.count);
    way.cut = cut_axis(last_grown, way.extent, round_up(way.cut.count, factor));
  }
}

/// Padding must not be written, so what a belt takes at a time must be one run in each destination.
bool RecordPlan::plan_stream() {
  if (permutes() || std::ssize(parts_) > Belt::kMaxRuns) return false;
  const std::int64_t item = unpacks ? parts_[0].size : payload;
  std::int64_t points = 1;
  std::size_t dense = 0;
  for (; dense < ways.size(); points *= ways[dense++].extent) {
    if ((unpacks ? ways[dense].in_arrays[0] : ways[dense].in_records) != points * item) break;
  }
  has_gaps = dense < ways.size();
  if (dense < row_axes || points < kLine) return false;
  bool runs_on = true;
  for (std::size_t a = 0; stages && !unpacks && a < ways.size(); ++a) {
    if (ways[a].cut.most() > 1 && (a >= dense || !runs_on)) return false;
    runs_on = runs_on && ways[a].cut.count == 1;
  }
  // Rows that stay short are not worth a belt's turn each.
  return stages || ways[0].extent >= kLine;
}

void RecordPlan::choose_rows() {
  rows_axis = 0;
  fold = 1;
  if (streams) return;
  for (std::size_t a = row_axes; a < ways.size(); ++a) {
    if (ways[a].cut.size > (rows_axis == 0 ? 1 : ways[rows_axis].cut.size)) rows_axis = a;
  }
  if (stages || !permutes() || FieldGroup::width() < kLine) return;
  Way& way = ways[in_records_[0]];
  while (way.in_records >= parts_.back().offset + parts_.back().size &&
         2 * fold * way.in_records <= kLine && 2 * fold <= way.cut.size &&
         2 * fold * std::ssize(parts_) <= kMostFoldedFields) {
    fold *= 2;
  }
  if (fold == 1) return;
  rows_axis = in_records_[0];
  way.cut = even_cut(way.extent, way.cut.count, fold);
  if (way.cut.last < fold) absorb_last(way.cut);
}

void RecordPlan::group_fields(std::int64_t length) {
  const Way& rows = ways[rows_axis];
  Parts parts;
  columns.clear();
  for (std::int64_t row = 0; row < fold; ++row) {
    for (const auto [n, offset, size] : parts_) {
      parts.push_back({columns.size(), row * rows.in_rows + offset, size});
      columns.push_back({size, fold * rows.in_arrays[n]});
    }
  }
  columns.push_back({ways[0].in_rows, fold * rows.in_rows});
  fields.emplace(columns, record_column(), parts, length, unpacks);
}

void RecordPlan::plan_copy() {
  std::int64_t run = payload;
  bool runs_on = true;
  for (const std::size_t a : in_records_) {
    const Way& way = ways[a];
    runs_on = runs_on && a == copied_run_axes && way.in_records == run && way.in_rows == run;
    if (runs_on) ++copied_run_axes;
    if (!runs_on && way.cut.most() > 1) copy_loops.push_back(static_cast<std::uint8_t>(a));
    runs_on = runs_on && way.cut.count == 1;
    run *= way.extent;
  }
  if (copy_loops.size() < 2) return;
  const auto turns = [&](std::size_t a) { return ways[a].cut.size; };
  std::swap(copy_loops[1],
            *std::ranges::max_element(copy_loops.begin() + 1, copy_loops.end(), {}, turns));
  const bool would_crowd = !unpacks && ways[copy_loops[1]].in_records % kCrowdedStride == 0;
  if (!would_crowd && turns(copy_loops[0]) < std::min(kFewTurns, turns(copy_loops[1]))) {
    std::swap(copy_loops[0], copy_loops[1]);
  }
}

const std::vector<Lines>& RecordPlan::lines() {
  if (!lines_.empty()) return lines_;
  std::vector<Lines> made;  // The plan outlives a share that runs out of memory here.
  const auto list = [&](auto stride_of, std::int64_t element, bool is_written) {
    Axes tile;
    for (const Way& way : ways) {
      const bool last_counts = way.cut.count < kFewTurns;
      tile.push_back({last_counts ? way.cut.most() : way.cut.size, stride_of(way), 0});
    }
    made.push_back(is_written && streams ? Lines() : lines_of(tile, element, Start::anywhere));
  };
  for (const Part& field : parts_) {
    list([&](const Way& way) { return way.in_arrays[field.column]; }, field.size, unpacks);
  }
  list([](const Way& way) { return way.in_records; }, parts_.back().offset + parts_.back().size,
       !unpacks);
  return lines_ = std::move(made);
}

}  // namespace ferry::host
