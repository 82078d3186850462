#include "kernels/host/conveyor.h"

#include <algorithm>
#include <cstring>

#include "ferry/limits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/conveyor.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

/// Streams a line whose first `bytes` come from `first`, and the others from `second`.
HWY_INLINE void stream_joint(std::byte* to, const std::byte* first, const std::byte* second,
                             std::int64_t bytes) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::int64_t at = 0; at < kLine; at += kVector) {
    const auto is_first = hn::FirstN(d, std::clamp<std::int64_t>(bytes - at, 0, kVector));
    const auto joint =
        hn::IfThenElse(is_first, hn::Load(d, lanes(first + at)), hn::LoadU(d, lanes(second + at)));
    hn::Stream(joint, d, lanes(to + at));
  }
}

HWY_INLINE void close_seam(Belt& belt, std::size_t run) {
  std::byte* const end = belt.ends[run];
  if (end != nullptr) move_short(end - past_line(end), belt.held[run].data(), past_line(end));
  belt.ends[run] = nullptr;
}

}  // namespace

/// Streams about `budget` lines, or as many as are left.
void run_belt(Belt& belt, std::int64_t budget) {
  std::byte* to = belt.to;
  const std::byte* from = belt.from;
  std::int64_t lines = belt.lines;
  std::size_t next = belt.next;
  const std::span<const Run> runs = belt.runs;
  std::byte* const base = belt.base;
  const std::byte* const stage = belt.stages[belt.filling ^ 1].data();
  const std::int64_t items = belt.items;
  const std::size_t first_seam = belt.first_seam;
  for (;; ++next) {
    for (; lines > 0 && budget > 0; --lines, --budget, to += kLine, from += kLine) {
      stream_line(to, from);
    }
    if (budget <= 0 || next == runs.size()) break;

    const std::size_t seam = first_seam + next;
    to = displaced(base, runs[next].to);
    from = stage + runs[next].from;
    const std::int64_t bytes = runs[next].width * items;
    const std::int64_t head = std::min(until_line(to), bytes);
    if (belt.ends[seam] == to && head == until_line(to)) {
      stream_joint(to + head - kLine, belt.held[seam].data(), from + head - kLine, kLine - head);
      --budget;
    } else {
      close_seam(belt, seam);
      if (head != 0) move_short(to, from, head);
    }
    const std::uint64_t rest = bytes - head;
    belt.ends[seam] = rest % kLine != 0 ? to + bytes : nullptr;
    to += head;
    from += head;
    lines = static_cast<std::int64_t>(rest / kLine);
    if (rest % kLine != 0) move_fixed<kLine>(belt.held[seam].data(), from + lines * kLine);
  }
  belt.to = to;
  belt.from = from;
  belt.lines = lines;
  belt.next = next;
}

void close_seams(Belt& belt) {
  for (std::size_t run = 0; run < belt.seams; ++run) close_seam(belt, run);
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(run_belt);
HWY_EXPORT(close_seams);

Belt::~Belt() {
  for (std::size_t seam = 0; seam < seams; ++seam) {
    if (ends[seam] != nullptr) prefetch_far(ends[seam]);
  }
  finish();
  HWY_DYNAMIC_DISPATCH(close_seams)(*this);
}

void Belt::send(std::byte* destination, std::span<const Run> list, std::int64_t count,
                std::size_t seam, bool resumed) {
  finish();
  filling ^= 1;
  base = destination;
  runs = list;
  items = count;
  first_seam = seam;
  next = 0;
  for (; seams < seam + runs.size(); ++seams) ends[seams] = nullptr;
  if (resumed) return;
  // Partial lines take ordinary stores, which would hold up the stream if they missed.
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const std::byte* const end = ends[seam + run];
    const std::byte* const start = displaced(base, runs[run].to);
    if (end != start && end != nullptr) prefetch(end);
    if (end != start && past_line(start) != 0) prefetch(start);
  }
}

void Belt::finish() {
  if (lines > 0 || next < runs.size()) HWY_DYNAMIC_DISPATCH(run_belt)(*this, INT64_MAX);
}

void Conveyor::look_ahead(const Lookahead& source, const Lookahead& destination,
                          std::int64_t bytes) {
  finish_lookahead();
  aheads_ = {source, destination};
  paces_ = {divide_up(source.lines() * kTurnBytes, bytes),
            divide_up(destination.lines() * kTurnBytes, bytes)};
  due_ = std::min(due_, kTurnBytes);
}

void Conveyor::finish_lookahead() {
  for (Lookahead& ahead : aheads_) ahead.advance(kMaxBytes / kLine);
}

void Conveyor::turn() {
  due_ += kTurnBytes;
  if (belt_ != nullptr) HWY_DYNAMIC_DISPATCH(run_belt)(*belt_, kTurnBytes / kLine);
  aheads_[0].advance(paces_[0]);
  if (paces_[1] != 0) aheads_[1].advance(paces_[1]);
}

}  // namespace ferry::host
#endif
