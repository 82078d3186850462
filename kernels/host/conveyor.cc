#include "kernels/host/conveyor.h"

#include <algorithm>
#include <utility>

#include "ferry/limits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/conveyor.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

/// Sees to both ends of a run, and returns the offset of the first line that is left to stream.
HWY_INLINE std::int64_t take_run(std::byte* to, std::byte* from, std::int64_t bytes, Seam& seam,
                                 bool has_headroom) {
  if (HWY_UNLIKELY(bytes < kLine)) {
    move_short(to, from, bytes);
    return bytes;
  }
  std::int64_t at = -past_line(to);
  if (seam.end == to && has_headroom) {
    move_fixed<kLine>(from - kLine, seam.last.data());
  } else if (at != 0 || seam.end != nullptr) {
    at = start_run(to, from, seam);
  }
  end_run(to + bytes, from + bytes, seam);
  return at;
}

HWY_INLINE void take_next_run(Traffic& traffic) {
  StagedColumns& columns = traffic.columns;
  const std::int64_t count =
      std::min(std::exchange(traffic.left_in_group, columns.joined), columns.end - columns.begin);
  const bool has_headroom = std::exchange(traffic.has_headroom, columns.joined == 1);
  std::byte* const to = columns.to + columns.offsets[columns.begin];
  const std::int64_t bytes = count * columns.bytes;
  const std::int64_t at = take_run(to, columns.stage, bytes, *traffic.seam++, has_headroom);
  traffic.to = to + at;
  traffic.to_end = to + bytes;
  traffic.from = columns.stage + at;
  columns.begin += count;
  columns.stage += count * columns.pitch;
}

}  // namespace

/// Streams `lines` lines and prefetches `fetches`, or as many as are left.
void run_traffic(Traffic& traffic, std::int64_t lines, std::int64_t fetches) {
  traffic.ahead.advance(fetches);
  StagedColumns& columns = traffic.columns;
  // The usual tile has short columns, which go whole and need no state between turns.
  if (columns.joined == 1 && columns.bytes <= Conveyor::kTurnBytes / 2) {
    auto [base, offsets, stage, pitch, bytes, column, end, joined] = columns;
    Seam* seam = traffic.seam;
    for (; lines > 0 && column < end; ++column, ++seam, stage += pitch) {
      std::byte* const to = base + offsets[column];
      std::int64_t at = take_run(to, stage, bytes, *seam, true);
      for (; at + kLine <= bytes; at += kLine, --lines) stream_line(to + at, stage + at);
    }
    columns.begin = column;
    columns.stage = stage;
    traffic.seam = seam;
    return;
  }
  while (true) {
    const std::int64_t count = std::min(lines, (traffic.to_end - traffic.to) / kLine);
    std::byte* const to = std::exchange(traffic.to, traffic.to + count * kLine);
    const std::byte* const from = std::exchange(traffic.from, traffic.from + count * kLine);
    for (std::int64_t at = 0; at < count * kLine; at += kLine) stream_line(to + at, from + at);
    lines -= count;
    if (lines == 0 || columns.begin == columns.end) return;
    take_next_run(traffic);
  }
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(run_traffic);

Conveyor::~Conveyor() {
  finish_stage();
  for (const Seam& seam : seams_) {
    if (seam.end != nullptr) prefetch(seam.end);
  }
  for (Seam& seam : seams_) seam.close();
}

void Conveyor::look_ahead(Lookahead ahead, std::int64_t pace) {
  traffic_.ahead.advance(kMaxBytes / kLine);
  traffic_.ahead = ahead;
  pace_ = pace;
  due_ = std::min(due_, kTurnBytes);
}

void Conveyor::send(const StagedColumns& columns, std::int64_t run, bool resumed) {
  finish_stage();
  current_ ^= 1;
  due_ = std::min(due_, kTurnBytes);
  traffic_.columns = columns;
  traffic_.seam = &seams_[run];
  traffic_.has_headroom = true;
  traffic_.left_in_group =
      columns.joined == 1 ? 1 : columns.joined - columns.begin % columns.joined;
  if (resumed) return;
  // Partial lines take ordinary stores, which would hold up the stream if they missed.
  std::int64_t count = traffic_.left_in_group;
  for (std::int64_t c = columns.begin; c < columns.end; c += std::exchange(count, columns.joined)) {
    const std::byte* const to = columns.to + columns.offsets[c];
    const std::byte* const held = seams_[run++].end;
    if (held != to && held != nullptr) prefetch(held);
    if (held != to && past_line(to) != 0) prefetch(to);
  }
}

void Conveyor::turn() {
  due_ += kTurnBytes;
  HWY_DYNAMIC_DISPATCH(run_traffic)(traffic_, kTurnBytes / kLine, pace_);
}

void Conveyor::finish_stage() {
  if (traffic_.columns.begin == traffic_.columns.end && traffic_.to_end - traffic_.to < kLine)
    return;
  HWY_DYNAMIC_DISPATCH(run_traffic)(traffic_, INT64_MAX, 0);
}

}  // namespace ferry::host
#endif
