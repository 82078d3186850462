#include "kernels/host/records.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "kernels/host/conveyor.h"
#include "kernels/host/copy.h"
#include "kernels/host/field_group.h"

namespace ferry::host {
namespace {

constexpr std::int64_t kNoOffset = 0;

std::int64_t record_stride(const Transpose& table) {
  const Axis& along = table.nests[0].axes[0];
  return table.records_in_source ? along.from : along.to;
}

/// Records in a batch. Arrays are written in whole lines if they can be, even those of single
/// bytes.
std::int64_t batch_of(const Transpose& table, std::int64_t bytes) {
  const std::int64_t count = divide_up(bytes, std::max<std::int64_t>(record_stride(table), 1));
  return round_up(count, count >= kLine / 2 ? kLine : 8);
}

/// Takes a batch of records small enough to stay cached, and goes over it once for each group of
/// small fields and once for each other field.
class RecordMover {
 public:
  /// `belt` may be null.
  RecordMover(const Transpose& table, const Task& task, Mover& mover, Belt* belt)
      : nests_(table.nests),
        task_(task),
        unpacks_(table.records_in_source),
        mover_(mover),
        belt_(belt),
        conveyor_(belt),
        record_(record_stride(table)),
        batch_(batch_of(table,
                        belt != nullptr ? kTuning.staged_tile_bytes : kTuning.record_batch_bytes)),
        arrays_(decltype(arrays_)::filled(nests_.size(), nullptr)) {
    for (const Nest& nest : nests_) payload_ += nest.element;
    const std::span<const Axis> axes = nests_[0].axes;
    const bool groups = cell_vectors().masks && record_ > 0 && axes[0].extent >= 2 * kLine &&
                        volume(axes) >= kTuning.least_tiled_elements;
    for (std::size_t n = 0; n < nests_.size();) {
      if (!groups) {
        others_.push_back(n++);
      } else if (FieldGroup group(table, n, others_); !group.empty()) {
        groups_.push_back(std::move(group));
      }
    }
  }

  void move(Portion portion) {
    const std::span<const Axis> axes = nests_[0].axes;
    const std::int64_t length = axes[0].extent;
    // Shares meet on whole lines of the arrays, if those start on one.
    const Range units = portion.of(divide_up(volume(axes), kLine));
    const bool by_units = axes.size() == 1 && portion.splits_evenly(length / kLine);
    const auto [begin, end] = by_units
                                  ? Range{units.begin * kLine, std::min(units.end * kLine, length)}
                                  : portion.of(volume(axes));
    Odometer row(axes.subspan(1), begin / length);
    for (std::int64_t at = begin, first = begin % length; at < end;) {
      const std::int64_t count = std::min({batch_, length - first, end - at});
      std::int64_t rows = 1;
      if (count == length && axes.size() > 1 && belt_ == nullptr && groups_.empty()) {
        rows = std::min(std::min(batch_, end - at) / length, axes[1].extent - row.digit(0));
      }
      rows > 1 ? move_rows(row, count, rows) : move_batch(row, first, count);
      at += count * rows;
      first += count;
      if (first < length) continue;
      first = 0;
      for (; rows > 0; --rows) row.advance();
    }
    if (belt_ != nullptr) belt_->finish();
  }

 private:
  /// A nest's two addresses, `first` records into a row.
  Plane start_of(const Nest& nest, const Odometer& row, std::int64_t first) const {
    Plane plane{task_.address(nest.to), task_.address(nest.from), nest.element};
    for (std::size_t a = 0; a < nest.axes.size(); ++a) {
      const std::int64_t steps = a == 0 ? first : row.digit(a - 1);
      plane.to += steps * nest.axes[a].to;
      plane.from += steps * nest.axes[a].from;
    }
    return plane;
  }

  void move_rows(const Odometer& row, std::int64_t count, std::int64_t rows) {
    for (const Nest& nest : nests_) {
      Plane plane = start_of(nest, row, 0);
      plane.inner = {count, nest.axes[0].from, nest.axes[0].to};
      plane.outer = {rows, nest.axes[1].from, nest.axes[1].to};
      // The batch stays cached, so prefetches would only cost. A loop of a few turns would too.
      if (count < 8 && count < rows) std::swap(plane.inner, plane.outer);
      copy_cached(plane);
    }
  }

  void move_batch(const Odometer& row, std::int64_t first, std::int64_t count) {
    // Kernels serve both ways, so they take both sides as writable.
    std::byte* records = nullptr;
    for (std::size_t n = 0; n < nests_.size(); ++n) {
      const Plane start = start_of(nests_[n], row, first);
      arrays_[n] = unpacks_ ? start.to : const_cast<std::byte*>(start.from);
      if (n == 0) records = unpacks_ ? const_cast<std::byte*>(start.from) : start.to;
    }
    if (2 * mover_.transfer_bytes() >= kTuning.tile_prefetch_bytes) look_ahead(records, count);
    if (belt_ == nullptr) return move_fields(records, count);

    auto& runs = runs_[belt_->filling];
    runs.clear();
    if (unpacks_) {
      for (std::int64_t n = 0, staged = 0; n < std::ssize(nests_); ++n) {
        runs.push_back({staged, reinterpret_cast<std::intptr_t>(arrays_[n]), nests_[n].element});
        arrays_[n] = belt_->stage() + staged;
        staged += batch_ * nests_[n].element;
      }
    } else {
      runs.push_back({0, reinterpret_cast<std::intptr_t>(records), record_});
      records = belt_->stage();
    }
    move_fields(records, count);
    belt_->send(nullptr, runs, count, 0, false);
  }

  /// Starts to prefetch the records of the next batch. Arrays are read so evenly that the hardware
  /// does better by itself.
  void look_ahead(const std::byte* records, std::int64_t count) {
    if (!unpacks_ && belt_ != nullptr) return;
    const std::int64_t bytes = count * std::max<std::int64_t>(std::abs(record_), 1);
    const Lookahead later(displaced(records, count * record_), {&kNoOffset, 1}, bytes,
                          divide_up(bytes, kLine));
    conveyor_.look_ahead(later, {}, count * payload_);
  }

  void move_fields(std::byte* records, std::int64_t count) {
    for (const FieldGroup& group : groups_) {
      if (count >= group.least_count()) {
        group.move(records, arrays_.data(), count, conveyor_);
      } else {
        for (const std::size_t n : group.nests()) move_field(n, records, count);
      }
    }
    for (const std::size_t n : others_) move_field(n, records, count);
  }

  void move_field(std::size_t n, std::byte* records, std::int64_t count) {
    const Nest& nest = nests_[n];
    const auto side = unpacks_ ? &Nest::from : &Nest::to;
    std::byte* const field = records + ((nest.*side).offset - (nests_[0].*side).offset);
    copy_course({.to = unpacks_ ? arrays_[n] : field,
                 .from = unpacks_ ? field : arrays_[n],
                 .element = nest.element,
                 .extent = count,
                 .step = {nest.axes[0].from, nest.axes[0].to, 0, 0},
                 .conveyor = conveyor_});
  }

  std::span<const Nest> nests_;
  const Task& task_;
  bool unpacks_;
  Mover& mover_;
  Belt* belt_;
  Conveyor conveyor_;
  std::int64_t record_;
  std::int64_t payload_ = 0;
  std::int64_t batch_;
  detail::InlineVector<FieldGroup, 2> groups_;
  /// The nests that are in no group.
  FieldGroup::Numbers others_;
  /// Where each nest's part of the current batch lies, on the side of the arrays.
  detail::InlineVector<std::byte*, 32> arrays_;
  /// For each of the belt's stages.
  std::array<detail::InlineVector<Run, 32>, 2> runs_;
};

bool can_stream(const Transpose& table) {
  std::int64_t payload = 0;
  for (const Nest& nest : table.nests) payload += nest.element;
  const std::int64_t batch = batch_of(table, kTuning.staged_tile_bytes);
  // Padding must not be written, so padded records cannot be streamed.
  return (table.records_in_source || payload == record_stride(table)) &&
         batch * payload <= Stage::kBytes && std::ssize(table.nests) <= Belt::kMaxRuns &&
         table.nests[0].axes[0].extent >= kLine;
}

/// Whether axis 0 is the nearest on both sides.
bool is_in_order(const Transpose& table) {
  const auto records = table.records_in_source ? &Axis::from : &Axis::to;
  const auto arrays = table.records_in_source ? &Axis::to : &Axis::from;
  return std::ranges::all_of(table.nests, [&](const Nest& nest) {
    return nest.axes[0].*arrays == nest.element &&
           std::ranges::all_of(nest.axes, [&](const Axis& axis) {
             return std::abs(axis.*records) >= record_stride(table);
           });
  });
}

/// Apart from its caller, which then does not pay for the belt's frame.
[[gnu::noinline]] void stream_records(const Transpose& table, const Task& task, Portion portion,
                                      Mover& mover) {
  Belt belt;
  RecordMover(table, task, mover, &belt).move(portion);
}

}  // namespace

void move_records(const Transpose& table, const Task& task, Portion portion, Mover& mover) {
  if (!is_in_order(table)) {
    for (const Nest& nest : table.nests) mover.move(block_of(nest, task), portion);
    return;
  }
  if (mover.streams() && can_stream(table)) return stream_records(table, task, portion, mover);
  RecordMover(table, task, mover, nullptr).move(portion);
}

}  // namespace ferry::host
