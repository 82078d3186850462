#include "kernels/host/fill.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/fill.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

/// Runs of this size pay for the division that aligning their stores takes.
constexpr std::int64_t kAlignedBytes = 4 * kLine;

/// Unless it streams, it prefetches `bytes_ahead` on while that is within the run, and then
/// `beyond`.
template <bool Stream>
HWY_INLINE void fill_run(std::byte* HWY_RESTRICT to, std::int64_t bytes, const Pattern& pattern,
                         std::int64_t beyond = 0) {
  const auto put_line = [to](std::int64_t at, const std::byte* from, std::int64_t ahead) HWY_ATTR {
    if (Stream) return stream_line(to + at, from);
    prefetch(displaced(to, at + ahead));
    move_fixed<kLine>(to + at, from);
  };
  std::int64_t at = 0;
  std::int64_t phase = 0;
  if (Stream || bytes >= kAlignedBytes) {
    at = until_line(to);
    phase = static_cast<std::uint32_t>(at) % static_cast<std::uint32_t>(pattern.period());
    if (!Stream) prefetch(displaced(to, beyond));
    if (at != 0) move_short(to, pattern.at(0), at);
  }
  for (; at + Pattern::kReach <= bytes; at += Pattern::kReach, phase = pattern.next(phase)) {
    const std::byte* const from = pattern.at(phase);
    const bool is_within = at + Pattern::kReach + kTuning.bytes_ahead <= bytes;
    for (std::int64_t line = 0; line < Pattern::kReach; line += kLine) {
      put_line(at + line, from + line, is_within ? kTuning.bytes_ahead : beyond);
    }
  }
  const std::byte* from = pattern.at(phase);
  for (; at + kLine <= bytes; at += kLine, from += kLine) put_line(at, from, beyond);
  if (at == bytes) return;
  if (!Stream) prefetch(displaced(to, bytes - 1 + beyond));
  move_short(to + at, from, bytes - at);
}

/// Fills a long run without first reading its lines, if the CPU allows.
HWY_INLINE bool fill_as_string([[maybe_unused]] std::byte* to, [[maybe_unused]] std::int64_t bytes,
                               [[maybe_unused]] const Pattern& pattern) {
#if HWY_ARCH_X86_64
  // Other periods could be copied as strings, but an EPYC at times does that at half a loop's
  // speed.
  if (bytes < kTuning.string_fill_bytes || 8 % pattern.period() != 0) return false;
  const std::int64_t head = until_line(to);
  const std::byte* const phase = pattern.at(head % pattern.period());
  move_short(to, pattern.at(0), head);
  std::uint64_t word = 0;
  std::memcpy(&word, phase, sizeof word);
  std::byte* at = to + head;
  std::int64_t words = (bytes - head) / 8;
  asm volatile("rep stosq" : "+D"(at), "+c"(words) : "a"(word) : "memory");
  move_short(at, phase, to + bytes - at);
  return true;
#else
  return false;
#endif
}

/// The two partial lines of a run cost a fill about as much as a dozen streamed ones.
HWY_INLINE bool worth_streaming(std::int64_t bytes) {
  return bytes >= 2 * kTuning.stream_run_bytes;
}

}  // namespace

void fill_rows(std::byte* to, std::int64_t bytes, Axis rows, const Pattern& pattern, bool stream) {
  stream = stream && worth_streaming(bytes);
  const std::int64_t ahead =
      std::min(kTuning.rows_ahead, (stream ? 2 : 1) + kTuning.bytes_ahead / bytes);
  const std::int64_t behind = std::max<std::int64_t>(bytes - kTuning.bytes_ahead, 0);
  for (std::int64_t row = 0; row < rows.extent; ++row) {
    std::byte* const run = to + row * rows.to;
    const std::byte* const later = run + std::min(ahead, rows.extent - 1 - row) * rows.to;
    if (stream) {
      if (past_line(later) != 0) prefetch(later);
      if (past_line(displaced(later, bytes)) != 0) prefetch(displaced(later, bytes));
      fill_run<true>(run, bytes, pattern);
    } else if (!fill_as_string(run, bytes, pattern)) {
      // Lines past the last row may be another core's.
      fill_run<false>(run, bytes, pattern, later == run ? 0 : distance(run, later) - behind);
    }
  }
}

HWY_FLATTEN void fill_strips(const Strips& strips, const Pattern& pattern, bool stream) {
  const std::int64_t element = strips.element;
  if (const std::int64_t most = strips.longest * element; most <= Pattern::kReach) {
    return for_each_strip<false, true>(
        strips, [=, from = pattern.at(0)](const Strip& strip)
                    HWY_ATTR { move_up_to(strip.to, from, strip.count * element, most); });
  }
  for_each_strip<false, true>(strips, [&pattern, element, stream](const Strip& strip) HWY_ATTR {
    const std::int64_t bytes = strip.count * element;
    if (stream && worth_streaming(bytes / 4)) return fill_run<true>(strip.to, bytes, pattern);
    fill_run<false>(strip.to, bytes, pattern);
  });
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(fill_rows);
HWY_EXPORT(fill_strips);

void fill_rows(std::byte* to, std::int64_t bytes, Axis rows, const Pattern& pattern, bool stream) {
  HWY_DYNAMIC_DISPATCH(fill_rows)(to, bytes, rows, pattern, stream);
}
void fill_strips(const Strips& strips, const Pattern& pattern, bool stream) {
  HWY_DYNAMIC_DISPATCH(fill_strips)(strips, pattern, stream);
}

void Pattern::assign(const std::byte* value, std::int64_t period) {
  if (value == value_ && period == period_) return;
  value_ = value;
  period_ = period;
  step_ = kReach % period;
  std::memcpy(bytes_.data(), value, period);
  for (std::int64_t done = period; done < period + kReach; done *= 2) {
    std::memcpy(bytes_.data() + done, bytes_.data(), std::min(done, period + kReach - done));
  }
}

}  // namespace ferry::host
#endif
