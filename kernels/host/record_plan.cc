#include "kernels/host/record_plan.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/host/conveyor.h"

namespace ferry::host {

Signature RecordTerms::signature() const {
  const auto records = table.records_in_source ? &Nest::from : &Nest::to;
  const Nest& first = table.nests[0];
  Signature numbers{(table.records_in_source ? 4 : 0) | (is_far ? 2 : 0) | (streams ? 1 : 0),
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

RecordPlan::RecordPlan(const RecordTerms& terms)
    : record_operand(terms.table.records_in_source ? &Nest::from : &Nest::to),
      array_operand(terms.table.records_in_source ? &Nest::to : &Nest::from),
      record_stride(terms.table.records_in_source ? &Axis::from : &Axis::to),
      array_stride(terms.table.records_in_source ? &Axis::to : &Axis::from) {
  const Transpose& table = terms.table;
  const Nest& first = table.nests[0];
  for (const Nest& nest : table.nests) {
    columns.push_back(
        {(nest.*record_operand).offset - (first.*record_operand).offset, nest.element});
    payload += nest.element;
  }
  cut(table);

  const std::int64_t stride = first.axes[order[0]].*record_stride;
  const bool in_order = std::ranges::all_of(
      first.axes, [&](const Axis& axis) { return std::abs(axis.*record_stride) >= stride; });
  // Padding must not be written, so padded records cannot be streamed.
  streams = terms.streams && in_order && stride > 0 &&
            (table.records_in_source || payload == stride) &&
            (cuts[0].size + kLine) * payload <= Stage::kBytes &&
            std::ssize(columns) <= Belt::kMaxRuns && first.axes[order[0]].extent >= kLine;
  has_gaps = order.size() > 1 &&
             first.axes[order[1]].to != first.axes[order[0]].to * first.axes[order[0]].extent;

  for (std::size_t a = 1; a < cuts.size() && !streams; ++a) {
    if (cuts[a].size > (rows_axis == 0 ? 1 : cuts[rows_axis].size)) rows_axis = a;
  }
  for (std::size_t n = 0; n < columns.size(); ++n) {
    columns[n].row_stride = table.nests[n].axes[order[rows_axis]].*array_stride;
  }
  fields.emplace(columns, stride, cuts[0].size, table.records_in_source);
  // A last row that is too short for a square goes with the one before.
  Cut& along = cuts[0];
  if (along.count > 1 && std::ranges::any_of(fields->groups, [&](const FieldGroup& group) {
        return along.last < group.records;
      })) {
    along = {along.size, along.count - 1, along.size + along.last};
  }
  if (terms.is_far) list_lines(table);
}

/// A tile grows along the arrays until even single bytes fill lines, and then along the records.
void RecordPlan::cut(const Transpose& table) {
  const std::span<const Axis> axes = table.nests[0].axes;
  for (std::size_t a = 0; a < axes.size(); ++a) order.push_back(static_cast<std::uint8_t>(a));
  Order in_records = order;
  std::ranges::sort(in_records, {},
                    [&](std::size_t a) { return std::abs(axes[a].*record_stride); });
  std::ranges::sort(order, {}, [&](std::size_t a) {
    const bool is_dense = std::ranges::all_of(
        table.nests, [&](const Nest& nest) { return nest.axes[a].*array_stride == nest.element; });
    return std::pair(!is_dense, std::abs(axes[a].*array_stride));
  });

  Counters sizes;
  std::fill_n(sizes.begin(), axes.size(), 1);
  std::int64_t records = 1;
  const auto grow = [&](const Order& along, std::int64_t enough) {
    for (const std::size_t a : along) {
      records /= sizes[a];
      const std::int64_t wanted = divide_up(enough, records);
      const std::int64_t unit = a != order[0] ? 1 : wanted >= kLine / 2 ? kLine : 8;
      sizes[a] = std::clamp(round_up(wanted, unit), sizes[a], axes[a].extent);
      records *= sizes[a];
      if (sizes[a] < axes[a].extent) return;
    }
  };
  const std::int64_t record = std::max(std::abs(axes[in_records[0]].*record_stride), payload);
  const std::int64_t batch = divide_up(kTuning.record_batch_bytes, record);
  grow(order, std::min(batch, kLine));
  grow(in_records, batch);
  for (const std::size_t a : order) {
    const std::int64_t count = divide_up(axes[a].extent, sizes[a]);
    cuts.push_back({sizes[a], count, axes[a].extent - (count - 1) * sizes[a]});
  }
}

void RecordPlan::list_lines(const Transpose& table) {
  const auto list = [&](const Nest& nest, std::int64_t Axis::*stride, std::int64_t element,
                        bool is_written) {
    Axes tile;
    for (std::size_t a = 0; a < order.size(); ++a) {
      tile.push_back({cuts[a].size, nest.axes[order[a]].*stride, 0});
    }
    lines.push_back(is_written && streams ? Lines() : lines_of(tile, element, Start::anywhere));
  };
  list(table.nests[0], record_stride, columns.back().offset + columns.back().size,
       !table.records_in_source);
  for (const Nest& nest : table.nests) {
    list(nest, array_stride, nest.element, table.records_in_source);
  }
}

}  // namespace ferry::host
