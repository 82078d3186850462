#include "kernels/host/shuffle.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "kernels/host/block.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/shuffle.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {

bool has_shuffles() { return HWY_TARGET != HWY_SCALAR; }

#if HWY_TARGET == HWY_SCALAR

void run_shuffle(const Shuffle& /*shuffle*/, std::byte* /*to*/, const std::byte* /*from*/,
                 const ItemRows& /*rows*/, Conveyor& /*conveyor*/) {}

#else

namespace {

/// As many terms as fit in registers, with their offsets.
constexpr int kMostTerms = 8;

/// Makes one chunk of every cell, or with `Add` adds further terms to it. The last cell of a row is
/// pulled back to overlap the one before.
template <int Terms, bool Add>
void shuffle_chunk(std::byte* to, const std::byte* from, const Shuffle::Term* terms,
                   const ItemRows& rows, const Axis items, Conveyor& conveyor) {
  const hn::Full128<std::uint8_t> d;
  hn::Vec<decltype(d)> picks[Terms];
  std::int64_t offsets[Terms];
  for (int t = 0; t < Terms; ++t) {
    picks[t] = hn::LoadU(d, terms[t].picks.data());
    offsets[t] = terms[t].offset;
  }
  const auto make = [&](std::byte* chunk, const std::byte* cell) HWY_ATTR {
    auto bytes = Add ? hn::LoadU(d, lanes(chunk)) : hn::Zero(d);
#pragma GCC unroll 8
    for (int t = 0; t < Terms; ++t) {
      bytes =
          hn::Or(bytes, hn::TableLookupBytesOr0(hn::LoadU(d, lanes(cell + offsets[t])), picks[t]));
    }
    hn::StoreU(bytes, d, lanes(chunk));
  };
  const std::int64_t last = rows.items - items.extent;
  const std::int64_t turn = Conveyor::kTurnBytes / Shuffle::kChunk * items.extent;
  const std::int64_t row_bytes = rows.items * items.to;
  const std::int64_t noted = Add ? 0 : std::min(rows.items, turn) * Shuffle::kChunk / items.extent;
  for (const std::int64_t row : rows.offsets) {
    std::int64_t i = 0;
    do {
      conveyor.note(noted);
      const std::int64_t stop = std::min(i + turn, last);
#pragma GCC unroll 2
      for (; i < stop; i += items.extent) make(to + i * items.to, from + row + i * items.from);
    } while (i < last);
    make(to + last * items.to, from + row + last * items.from);
    to += row_bytes;
  }
}

template <bool Add, int... Index>
constexpr auto chunk_kernels(std::integer_sequence<int, Index...> /*indices*/) {
  return std::array{shuffle_chunk<Index + 1, Add>...};
}

}  // namespace

void run_shuffle(const Shuffle& shuffle, std::byte* to, const std::byte* from, const ItemRows& rows,
                 Conveyor& conveyor) {
  static constexpr auto kKernels =
      chunk_kernels<false>(std::make_integer_sequence<int, kMostTerms>());
  const Shuffle::Term* terms = shuffle.terms().data();
  for (const Shuffle::Chunk& chunk : shuffle.chunks()) {
    std::byte* const first = to + chunk.offset;
    const std::int64_t count = std::min<std::int64_t>(chunk.terms, kMostTerms);
    kKernels[count - 1](first, from, terms, rows, shuffle.items(), conveyor);
    if (chunk.terms > kMostTerms) {
      // Taking a term twice does no harm.
      shuffle_chunk<kMostTerms, true>(first, from, terms + chunk.terms - kMostTerms, rows,
                                      shuffle.items(), conveyor);
    }
    terms += chunk.terms;
  }
}

#endif

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(has_shuffles);
HWY_EXPORT(run_shuffle);

bool Shuffle::available() { return HWY_DYNAMIC_DISPATCH(has_shuffles)(); }

void Shuffle::run(std::byte* to, const std::byte* from, const ItemRows& rows,
                  Conveyor& conveyor) const {
  HWY_DYNAMIC_DISPATCH(run_shuffle)(*this, to, from, rows, conveyor);
}

std::int64_t Shuffle::items_per_cell(std::int64_t item_bytes, std::int64_t row_items) {
  std::int64_t items = divide_up(kChunk, item_bytes);
  const auto wasteful = [&] {
    return 8 * round_up(items * item_bytes, kChunk) > 9 * items * item_bytes;
  };
  while (wasteful() && items < row_items && (items + 1) * item_bytes <= kMaxCell) ++items;
  return items;
}

Shuffle::Shuffle(std::span<const Axis> cell, std::int64_t element) : items_(cell.back()) {
  std::array<std::int64_t, kMaxCell> sources;
  std::int64_t bytes = 0;
  Odometer elements(cell);
  do {
    for (std::int64_t at = 0; at < element; ++at) sources[bytes++] = elements.from() + at;
  } while (elements.advance());

  const std::int64_t last_load = source_span(cell, element).end - kChunk;
  for (std::int64_t at = 0; at < bytes; at += kChunk) {
    const std::int64_t offset = std::min(at, bytes - kChunk);
    add_chunk(offset, &sources[offset], last_load);
  }
}

void Shuffle::add_chunk(std::int64_t offset, const std::int64_t* sources, std::int64_t last_load) {
  constexpr std::uint8_t kNothing = 0x80;
  constexpr std::int64_t kNone = std::numeric_limits<std::int64_t>::max();
  Chunk chunk{offset, 0};
  // Each load starts at the lowest byte that is still missing.
  for (std::int64_t lowest = *std::min_element(sources, sources + kChunk); lowest != kNone;) {
    Term term{.picks = {}, .offset = std::min(lowest, last_load)};
    lowest = kNone;
    for (std::int64_t b = 0; b < kChunk; ++b) {
      const std::int64_t at = sources[b] - term.offset;
      term.picks[b] = at >= 0 && at < kChunk ? static_cast<std::uint8_t>(at) : kNothing;
      if (at >= kChunk) lowest = std::min(lowest, sources[b]);
    }
    terms_.push_back(term);
    ++chunk.terms;
  }
  chunks_.push_back(chunk);
}

}  // namespace ferry::host
#endif
