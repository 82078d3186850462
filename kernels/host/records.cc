#include "kernels/host/records.h"

#include <algorithm>

#include <cstdlib>
#include <utility>

#include "kernels/host/conveyor.h"
#include "kernels/host/copy.h"

namespace ferry::host {
namespace {

constexpr std::int64_t kNoOffset = 0;

/// Takes a batch of records small enough to stay cached, and goes over it once for each field.
class RecordMover {
 public:
  RecordMover(const Transpose& table, const Task& task, Mover& mover)
      : nests_(table.nests), task_(task), unpacks_(table.records_in_source), mover_(mover) {
    const Axis& along = nests_[0].axes[0];
    record_ = std::max<std::int64_t>(std::abs(unpacks_ ? along.from : along.to), 1);
    // Arrays are streamed in whole lines, even those of single bytes.
    batch_ = round_up(divide_up(kTuning.record_batch_bytes, record_), unpacks_ ? kLine : 8);

    std::int64_t payload = 0;
    std::int64_t widest = 0;
    for (const Nest& nest : nests_) {
      payload += nest.element;
      widest = std::max(widest, nest.element);
    }
    // Padding must not be written, so padded records cannot be streamed.
    const bool fits = unpacks_ ? batch_ * widest <= Conveyor::kStageBytes
                               : batch_ * record_ <= Conveyor::kStageBytes && payload == record_;
    streams_ = mover.streams() && fits && along.extent >= batch_ / 2;
    if (streams_) conveyor_.open_runs(unpacks_ ? std::ssize(nests_) : 1);
    pace_ = divide_up(Conveyor::kTurnBytes / kLine * record_, payload);
  }

  void move(Portion portion) {
    const std::span<const Axis> axes = nests_[0].axes;
    const std::int64_t length = axes[0].extent;
    const auto [begin, end] = portion.of(volume(axes));
    Odometer row(axes.subspan(1), begin / length);
    for (std::int64_t at = begin, first = begin % length; at < end;) {
      const std::int64_t count = std::min({batch_, length - first, end - at});
      std::int64_t rows = 1;
      if (count == length && axes.size() > 1 && !streams_) {
        rows = std::min(std::min(batch_, end - at) / length, axes[1].extent - row.digit(0));
      }
      move_batch({row, first, count, rows});
      at += count * rows;
      first += count;
      if (first < length) continue;
      first = 0;
      for (; rows > 0; --rows) row.advance();
    }
  }

 private:
  struct Batch {
    const Odometer& row;
    std::int64_t first;
    std::int64_t count;
    std::int64_t rows;
  };

  Plane plane_of(const Nest& nest, const Batch& batch) const {
    Plane plane{task_.address(nest.to), task_.address(nest.from), nest.element, nest.axes[0]};
    for (std::size_t a = 0; a < nest.axes.size(); ++a) {
      const std::int64_t steps = a == 0 ? batch.first : batch.row.digit(a - 1);
      plane.to += steps * nest.axes[a].to;
      plane.from += steps * nest.axes[a].from;
    }
    plane.inner.extent = batch.count;
    if (batch.rows > 1) plane.outer = {batch.rows, nest.axes[1].from, nest.axes[1].to};
    return plane;
  }

  void move_batch(const Batch& batch) {
    if (streams_) return unpacks_ ? stream_arrays(batch) : stream_records(batch);
    for (const Nest& nest : nests_) mover_.move(plane_of(nest, batch));
  }

  /// Starts to prefetch what the batch after next will read.
  void look_ahead(const Plane& plane) {
    const std::int64_t bytes = plane.inner.extent * std::abs(plane.inner.from);
    const std::byte* const later = displaced(plane.from, (plane.inner.from > 0 ? 2 : -3) * bytes);
    conveyor_.look_ahead({later, {&kNoOffset, 1}, bytes}, pace_);
  }

  void send(std::byte* to, std::int64_t bytes, std::int64_t run) {
    conveyor_.send({to, &kNoOffset, conveyor_.stage(), 0, bytes, 0, 1}, run, false);
  }

  void stream_arrays(const Batch& batch) {
    look_ahead(plane_of(nests_[0], batch));
    for (std::int64_t n = 0; n < std::ssize(nests_); ++n) {
      Plane plane = plane_of(nests_[n], batch);
      std::byte* const to = std::exchange(plane.to, conveyor_.stage());
      copy_staged(plane, conveyor_);
      send(to, batch.count * plane.element, n);
    }
  }

  void stream_records(const Batch& batch) {
    std::byte* const to = plane_of(nests_[0], batch).to;
    for (const Nest& nest : nests_) {
      Plane plane = plane_of(nest, batch);
      look_ahead(plane);
      plane.to = conveyor_.stage() + (plane.to - to);
      copy_staged(plane, conveyor_);
    }
    send(to, batch.count * record_, 0);
  }

  std::span<const Nest> nests_;
  const Task& task_;
  bool unpacks_;
  Mover& mover_;
  std::int64_t record_;
  std::int64_t batch_;
  bool streams_;
  std::int64_t pace_;
  Conveyor conveyor_;
};

}  // namespace

void move_records(const Transpose& table, const Task& task, Portion portion, Mover& mover) {
  RecordMover(table, task, mover).move(portion);
}

}  // namespace ferry::host
