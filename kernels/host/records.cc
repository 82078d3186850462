#include "kernels/host/records.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "kernels/host/copy.h"
#include "kernels/host/lookahead.h"

namespace ferry::host {
namespace {

constexpr std::int64_t kStageBytes = 16 << 10;
constexpr std::int64_t kNoOffset = 0;

/// Takes a batch of records small enough to stay cached, and goes over it once for each field.
class RecordMover {
 public:
  RecordMover(const Transpose& table, const Task& task, Mover& mover)
      : nests_(table.nests), task_(task), unpacks_(table.records_in_source), mover_(mover) {
    const Axis& along = nests_[0].axes[0];
    record_ = std::max<std::int64_t>(std::abs(unpacks_ ? along.from : along.to), 1);
    // Arrays are streamed in whole lines, even those of single bytes.
    const std::int64_t unit = unpacks_ || record_ * kLine <= kStageBytes ? kLine : 1;
    batch_ = round_up(divide_up(kTuning.record_batch_bytes, record_), unit);

    std::int64_t payload = 0;
    for (const Nest& nest : nests_) payload += nest.element;
    const bool long_rows = along.extent >= batch_ / 2;
    if (mover.streams() && long_rows) {
      if (unpacks_) seams_.resize(nests_.size());
      if (!unpacks_ && payload == record_ && batch_ * record_ <= kStageBytes) seams_.resize(1);
    }
  }

  void move(Portion portion) {
    const std::span<const Axis> axes = nests_[0].axes;
    const std::int64_t length = axes[0].extent;
    const auto [begin, end] = portion.of(volume(axes));
    Odometer row(axes.subspan(1), begin / length);
    for (std::int64_t at = begin, first = begin % length; at < end;) {
      const std::int64_t count = std::min({batch_, length - first, end - at});
      std::int64_t rows = 1;
      if (count == length && axes.size() > 1 && seams_.empty()) {
        rows = std::min(std::min(batch_, end - at) / length, axes[1].extent - row.digit(0));
      }
      move_batch({row, first, count, rows});
      at += count * rows;
      first += count;
      if (first < length) continue;
      first = 0;
      for (; rows > 0; --rows) row.advance();
    }
    for (Seam& seam : seams_) seam.close();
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
    if (!seams_.empty()) return unpacks_ ? stream_arrays(batch) : stream_records(batch);
    for (const Nest& nest : nests_) mover_.move(plane_of(nest, batch));
  }

  void stream_arrays(const Batch& batch) {
    const Plane first = plane_of(nests_[0], batch);
    const std::int64_t bytes = batch.count * record_;
    Lookahead ahead(displaced(first.from, first.inner.from > 0 ? 2 * bytes : -3 * bytes),
                    {&kNoOffset, 1}, bytes);
    for (std::size_t n = 0; n < nests_.size(); ++n) {
      Plane plane = plane_of(nests_[n], batch);
      const std::int64_t run = batch.count * plane.element;
      if (run > kStageBytes) {
        mover_.move(plane);
        continue;
      }
      std::byte* const to = std::exchange(plane.to, stage_.data());
      copy_cached(plane);
      stream_staged({to, &kNoOffset, stage_.data(), 0, 1, run}, &seams_[n], ahead, 1);
    }
    ahead.finish();
  }

  void stream_records(const Batch& batch) {
    std::byte* const to = plane_of(nests_[0], batch).to;
    for (const Nest& nest : nests_) {
      Plane plane = plane_of(nest, batch);
      const std::int64_t run = batch.count * plane.element;
      prefetch(displaced(plane.from, 2 * batch.count * plane.inner.from), run);
      plane.to = stage_.data() + (plane.to - to);
      copy_cached(plane);
    }
    Lookahead none;
    stream_staged({to, &kNoOffset, stage_.data(), 0, 1, batch.count * record_}, seams_.data(), none,
                  0);
  }

  alignas(kLine) std::array<std::byte, kStageBytes> stage_;
  std::span<const Nest> nests_;
  const Task& task_;
  bool unpacks_;
  Mover& mover_;
  std::int64_t record_;
  std::int64_t batch_;
  /// One for each destination run. Empty if the destination takes ordinary stores.
  std::vector<Seam> seams_;
};

}  // namespace

void move_records(const Transpose& table, const Task& task, Portion portion, Mover& mover) {
  RecordMover(table, task, mover).move(portion);
}

}  // namespace ferry::host
