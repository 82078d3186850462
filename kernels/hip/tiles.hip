// Copies a nest through tiles in shared memory. `tile_plan.h` tells how.

#include <cstddef>
#include <cstdint>

#include "kernels/hip/comb.h"
#include "kernels/hip/kernel_table.h"
#include "kernels/hip/tile.h"
#include "kernels/hip/tile_plan.h"

namespace ferry::hip {
namespace {

/// Where each unit of a run lies in shared memory, for one period and `Count - 1` units more. Any
/// `Count` entries can be read from one line of the table, and lines start in different banks.
template <int Count>
class PeriodTable {
 public:
  __device__ __forceinline__ void list(const TilePlan& plan) {
    for (std::uint32_t i = threads_above(); i < plan.period.divisor() + Count - 1;
         i += kDenseThreads) {
      const auto offset =
          static_cast<std::int16_t>(plan.destination_loops.at(i, 0, plan.run_rank).shared);
      lines_[i / Count][i % Count] = offset;
      if (i >= Count) lines_[i / Count - 1][i % Count + Count] = offset;
    }
  }

  __device__ const std::int16_t* from(std::uint32_t unit) const {
    return &lines_[unit / Count][unit % Count];
  }

 private:
  std::int16_t lines_[kLongestPeriod / Count + 1][2 * Count + 2];
};

/// Makes the word at a position of a run from granules.
template <int Bytes>
class Gatherer {
 public:
  static constexpr int kUnits = kWordBytes / Bytes;

  __device__ __forceinline__ Word operator()(const TilePlan& plan, const PeriodTable<kUnits>& table,
                                             std::uint32_t run, std::uint32_t position) {
    const auto [periods, phase] = plan.period.divide(position / Bytes);
    if (phase != phase_) {
      phase_ = phase;
#pragma unroll
      for (int i = 0; i < kUnits; ++i) offsets_[i] = table.from(phase)[i];
    }
    const std::uint32_t start = run + periods * plan.period_shared;
    return Bytes < 4 && plan.swizzle.mask == 0 ? gather(start, Swizzle{})
                                               : gather(start, plan.swizzle);
  }

 private:
  __device__ __forceinline__ Word gather(std::uint32_t start, const Swizzle& swizzle) const {
    Word word{};
#pragma unroll
    for (int i = 0; i < kUnits; ++i) {
      deposit<Bytes>(word, i, load<Granule<Bytes>>(Tile::shared() + swizzle(start + offsets_[i])));
    }
    return word;
  }

  std::uint32_t phase_ = ~0U;  ///< Most threads meet only one.
  std::int32_t offsets_[kUnits] = {};
};

/// Makes the word at a position of a run from the end of one element and the start of the next.
class Splicer {
 public:
  static constexpr int kUnits = 2;

  __device__ __forceinline__ Word operator()(const TilePlan& plan, const PeriodTable<kUnits>& table,
                                             std::uint32_t run, std::uint32_t position) const {
    const auto [element, within] = plan.unit.divide(position);
    const auto [periods, phase] = plan.period.divide(element);
    const auto start = static_cast<int>(run + periods * plan.period_shared);
    const Word head = word_at(plan, start + table.from(phase)[0] + static_cast<int>(within));
    const auto left = static_cast<int>(plan.unit.divisor() - within);
    if (left >= kWordBytes) return head;
    return splice(head, word_at(plan, start + table.from(phase)[1] - left), left);
  }

 private:
  /// Bytes outside the tile come as anything.
  __device__ __forceinline__ static Word word_at(const TilePlan& plan, int offset) {
    const int low = offset & -kWordBytes;
    const int high = lesser(low + kWordBytes, static_cast<int>(plan.tile_bytes) - kWordBytes);
    return shift_down(load<Word>(Tile::shared() + plan.swizzle(greater(low, 0))),
                      load<Word>(Tile::shared() + plan.swizzle(high)), offset - low);
  }
};

/// Stores the aligned word at a position of a run, or the part of it that is the stretch's.
template <class Maker>
__device__ __forceinline__ void write_word(const TilePlan& plan,
                                           const PeriodTable<Maker::kUnits>& table, Maker& make,
                                           const Stretch& stretch, int position) {
  const int begin = stretch.begin - position;
  const int end = stretch.end - position;
  if (begin >= kWordBytes || end <= 0) return;

  // A word that hangs over an end of the run is made from just inside, and then shifted.
  const int inside = lesser(greater(position, 0), static_cast<int>(plan.run_bytes) - kWordBytes);
  Word word = make(plan, table, stretch.shared, inside);
  std::byte* const address = plan.to + stretch.run + position;
  if (begin <= 0 && end >= kWordBytes) {
    store(address, word);
  } else {
    word = shift_down(word, word, (position - inside) & (kWordBytes - 1));
    store_part(address, word, greater(begin, 0), lesser(end, +kWordBytes));
  }
  if (plan.settles && (begin >= 0 || end <= kWordBytes)) {
    settle_edge(address, address + (begin >= 0 ? begin : end));
  }
}

/// Blocks on a multiprocessor. Asking for more spills registers, which costs more than it gains.
constexpr int kResidentBlocks = 5;

template <class Maker>
__global__ void __launch_bounds__(kDenseThreads, kResidentBlocks)
    copy_by_words(FERRY_GRID_CONSTANT(TilePlan) plan) {
  __shared__ PeriodTable<Maker::kUnits> table;
  if (tile_number() >= plan.tiles) return;
  const Tile tile(plan, tile_number());
  table.list(plan);
  tile.load();

  const Stretches stretches = tile.stretches();
  if (threadIdx.x >= stretches.threads) return;
  Maker make;
  const std::uint32_t words = stretches.count * stretches.words.divisor();
  for (std::uint32_t item = threadIdx.x; item < words; item += stretches.threads) {
    const auto [index, column] = stretches.words.divide(item);
    const Stretch stretch = tile.stretch_list()[index];
    write_word(plan, table, make, stretch,
               stretch.first_word + static_cast<int>(column * kWordBytes));
  }
}

__global__ void __launch_bounds__(kDenseThreads)
    copy_by_granules(FERRY_GRID_CONSTANT(TilePlan) plan) {
  if (tile_number() >= plan.tiles) return;
  const Tile tile(plan, tile_number());
  tile.load();

  const Stretch* const steps = tile.stretch_list();
  const std::uint32_t count = plan.runs.divisor();
  for (std::uint32_t k = threadIdx.x; k < count; k += kDenseThreads) {
    plan.lookahead.settle(plan.to + steps[k].run);
  }
  const std::uint32_t granule = plan.unit.divisor();
  const std::uint32_t combs = greater(plan.teeth.divide(kDenseThreads).quotient, 1U);
  for (std::uint32_t i = threadIdx.x; i < combs * plan.teeth.divisor(); i += kDenseThreads) {
    const auto [comb, tooth] = plan.teeth.divide(i);
    const TileLoops& loops = plan.destination_loops;
    const TileOffsets own = loops.at(tooth, 0, plan.run_rank);
    const std::int64_t next = plan.settles ? loops.at(tooth + 1, 0, plan.run_rank).global : 0;
    const ToothWriter put(plan.to + own.global, plan.settles,
                          plan.period.divide(tooth).remainder * granule, plan.run_bytes,
                          tooth + 1 < plan.teeth.divisor() ? next - own.global : kLineBytes);
    with_granule(static_cast<int>(granule), [&, first = comb](auto bytes) {
#pragma unroll 2
      for (std::uint32_t k = first; k < count; k += combs) {
        const Stretch step = steps[k];
        const std::byte* const from = Tile::shared() + plan.swizzle(step.shared + own.shared);
        put(step.run, load<Granule<decltype(bytes)::value>>(from));
      }
    });
  }
}

auto kernel_for(const TilePlan& plan) -> decltype(&copy_by_granules) {
  if (plan.exit == Exit::granules) return copy_by_granules;
  if (plan.exit == Exit::spliced_words) return copy_by_words<Splicer>;
  switch (plan.unit.divisor()) {
    case 1: return copy_by_words<Gatherer<1>>;
    case 2: return copy_by_words<Gatherer<2>>;
    case 4: return copy_by_words<Gatherer<4>>;
    case 8: return copy_by_words<Gatherer<8>>;
    default: return copy_by_words<Gatherer<16>>;
  }
}

}  // namespace

bool copy_tiles(const DenseLaunch& launch, const Nest& nest) {
  TilePlan plan;
  if (!plan_tiles(launch, nest, launch.tile_bytes(nest.bytes()), plan)) return false;
  start(launch, kernel_for(plan), tile_grid(launch, plan.tiles), plan.shared_bytes, plan);
  return true;
}

}  // namespace ferry::hip
