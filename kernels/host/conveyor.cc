#include "kernels/host/conveyor.h"

#include <algorithm>
#include <cstring>
#include <utility>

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
    const auto is_first =
        hn::FirstN(d, kVector == kLine ? bytes : std::clamp<std::int64_t>(bytes - at, 0, kVector));
    const auto joint =
        hn::IfThenElse(is_first, hn::Load(d, lanes(first + at)), hn::LoadU(d, lanes(second + at)));
    hn::Stream(joint, d, lanes(to + at));
  }
}

HWY_INLINE void close_seam(Belt& belt, std::size_t run) {
  std::byte* const end = belt.ends[run];
  if (past_line(end) != 0) move_short(end - past_line(end), belt.held[run].data(), past_line(end));
  belt.ends[run] = nullptr;
}

/// Starts a run that does not go on from its seam, with the part before a line starts.
HWY_NOINLINE void open_seam(Belt& belt, std::size_t seam, std::byte* to, const std::byte* from) {
  close_seam(belt, seam);
  past_line(to) == 0 ? stream_line(to, from) : move_within_line(to, from, until_line(to));
}

/// Streams the whole lines from `at` up to `bytes`.
HWY_INLINE void stream_lines(std::byte* to, const std::byte* from, std::int64_t at,
                             std::int64_t bytes) {
#pragma GCC unroll 1
  for (; at + kLine < bytes; at += 2 * kLine) {
    stream_line(to + at, from + at);
    stream_line(to + at + kLine, from + at + kLine);
  }
  if (at < bytes) stream_line(to + at, from + at);
}

/// Runs that are a multiple of a line end as they start, so each takes the same few steps. A large
/// transpose is bound by the instructions here.
template <class AfterRun>
HWY_INLINE void stream_even_runs(Belt& belt, std::int64_t budget, const AfterRun& after_run) {
  const std::int64_t lines = belt.even_lines;
  const std::int64_t bytes = lines * kLine;
  std::byte* const base = belt.base;
  const std::byte* const stage = belt.stages[belt.filling ^ 1].data();
  const Run* run = belt.runs.data() + belt.next;
  const Run* const end = belt.runs.data() + belt.runs.size();
  if (belt.is_aligned) {
    for (; budget > 0 && run != end; budget -= lines, ++run) {
      stream_lines(displaced(base, run->to), stage + run->from, 0, bytes);
      after_run(lines);
    }
  }
  for (std::size_t seam = belt.first_seam + belt.next; budget > 0 && run != end;
       budget -= lines, ++run, ++seam) {
    std::byte* const to = displaced(base, run->to);
    const std::int64_t held = past_line(to);
    std::byte* const line = to - held;
    const std::byte* const from = stage + run->from - held;
    HWY_LIKELY(belt.ends[seam] == to) ? stream_joint(line, belt.held[seam].data(), from, held)
                                      : open_seam(belt, seam, to, from + held);
    stream_lines(line, from, kLine, bytes);
    move_fixed<kLine>(belt.held[seam].data(), from + bytes);
    belt.ends[seam] = to + bytes;
    after_run(lines);
  }
  belt.next = run - belt.runs.data();
}

HWY_NOINLINE void stream_any_runs(Belt& belt, std::int64_t budget) {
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
    if (belt.ends[seam] == to && head != 0 && head == until_line(to)) {
      stream_joint(to + head - kLine, belt.held[seam].data(), from + head - kLine, kLine - head);
      --budget;
    } else {
      close_seam(belt, seam);
      if (head != 0) move_within_line(to, from, head);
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

HWY_INLINE void stream_runs(Belt& belt, std::int64_t budget) {
  belt.even_lines != 0 ? stream_even_runs(belt, budget, [](std::size_t) {})
                       : stream_any_runs(belt, budget);
}

/// Takes up to `most` lines off a list, and says how many.
template <void (*Prefetch)(const std::byte*)>
HWY_INLINE std::size_t fetch_from(Lookahead& ahead, std::size_t most) {
  const auto [base, offsets] = ahead;
  const std::size_t count = std::min(most, offsets.size());
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) Prefetch(displaced(base, offsets[i]));
  ahead.lines = offsets.subspan(count);
  return count;
}

HWY_INLINE void fetch(Conveyor::State& state, std::size_t lines) {
  for (;;) {
    lines -= state.is_one_run ? fetch_from<prefetch>(state.ahead, lines)
                              : fetch_from<prefetch_far>(state.ahead, lines);
    if (lines == 0 || state.later.empty()) return;
    state.ahead = state.later[0];
    state.later = state.later.subspan(1);
    // One run cannot crowd the sets of the first-level cache, so it is fetched all the way.
    const std::span<const std::int64_t> next = state.ahead.lines;
    state.is_one_run = !next.empty() && next.back() - next.front() < std::ssize(next) * kLine;
  }
}

/// Runs the belt for a turn, and says how many lines it fetched on the way. A source that is one
/// run is fetched between the belt's runs, which gains 5 to 10% where writes are the limit.
HWY_INLINE std::size_t turn_belt(Conveyor::State& state) {
  constexpr std::int64_t kLines = Conveyor::kTurnBytes / kLine;
  if (!state.is_one_run || state.belt->even_lines == 0) {
    stream_runs(*state.belt, kLines);
    return 0;
  }
  Lookahead ahead = state.ahead;
  stream_even_runs(*state.belt, kLines,
                   [&](std::size_t lines) HWY_ATTR { fetch_from<prefetch>(ahead, lines); });
  return std::exchange(state.ahead, ahead).lines.size() - ahead.lines.size();
}

void turn(Conveyor::State& state) {
  for (; state.due <= 0; state.due += Conveyor::kTurnBytes) {
    const std::size_t fetched = state.belt != nullptr ? turn_belt(state) : 0;
    if (fetched < state.pace) fetch(state, state.pace - fetched);
  }
}

}  // namespace

Conveyor::Turn turn_of_conveyor() { return turn; }

void finish_belt(Belt& belt) { stream_runs(belt, INT64_MAX); }

void fetch_rest(Conveyor::State& state) { fetch(state, SIZE_MAX); }

void close_seams(Belt& belt) {
  for (std::size_t run = 0; run < belt.seams; ++run) close_seam(belt, run);
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(turn_of_conveyor);
HWY_EXPORT(finish_belt);
HWY_EXPORT(fetch_rest);
HWY_EXPORT(close_seams);

Belt::~Belt() {
  for (std::size_t seam = 0; seam < seams; ++seam) {
    if (past_line(ends[seam]) != 0) prefetch_far(ends[seam]);
  }
  HWY_DYNAMIC_DISPATCH(close_seams)(*this);
}

void Belt::send(std::byte* destination, std::span<const Run> list, std::int64_t count,
                std::size_t seam) {
  finish();
  filling ^= 1;
  base = destination;
  runs = list;
  items = count;
  first_seam = seam;
  next = 0;
  even_lines = 0;
  for (; seams < seam + runs.size(); ++seams) ends[seams] = nullptr;
}

void Belt::send_even(std::byte* destination, std::span<const Run> list, std::int64_t count,
                     std::optional<std::size_t> seam) {
  send(destination, list, count, seam.value_or(0));
  const std::int64_t bytes = list[0].width * count;
  if (bytes % kLine == 0 && bytes <= Conveyor::kTurnBytes) even_lines = bytes / kLine;
  is_aligned = !seam;
}

void Belt::finish() {
  if (lines > 0 || next < runs.size()) HWY_DYNAMIC_DISPATCH(finish_belt)(*this);
}

Conveyor::Conveyor(Belt* belt) : state_{belt, INT64_MAX} {
  if (belt != nullptr) look_ahead({}, 1);
}

void Conveyor::look_ahead(std::span<const Lookahead> aheads, std::int64_t bytes) {
  if (turn_ == nullptr) turn_ = HWY_DYNAMIC_DISPATCH(turn_of_conveyor)();
  state_.ahead = {};
  state_.later = aheads;
  std::int64_t lines = 0;
  for (const Lookahead& ahead : aheads) lines += std::ssize(ahead.lines);
  state_.pace = divide_up(lines * kTurnBytes, bytes);
  state_.due = std::min(state_.due, kTurnBytes);
}

void Conveyor::finish_lookahead() {
  if (!state_.ahead.lines.empty() || !state_.later.empty())
    HWY_DYNAMIC_DISPATCH(fetch_rest)(state_);
}

}  // namespace ferry::host
#endif
