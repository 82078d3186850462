// Copies a nest through tiles in shared memory. `tile_plan.h` tells how.

#include <cstddef>
#include <cstdint>

#include "kernels/hip/kernel_table.h"
#include "kernels/hip/tile_plan.h"

namespace ferry::hip {
namespace {

/// Counts threads from the last, which have the fewest source rows to list.
__device__ __forceinline__ std::uint32_t threads_above() { return kDenseThreads - 1 - threadIdx.x; }

/// Offsets from the first tile's corner.
struct TileCorner {
  std::int64_t from;
  std::int64_t to;
  std::uint32_t shared;  ///< Of the tile's first element, before the swizzle.
};

/// One tile, as its block sees it.
class Tile {
 public:
  __device__ __forceinline__ Tile(const TilePlan& plan, std::uint32_t number)
      : plan_(plan), number_(number) {
    if (plan.halo_bytes == 0) return;
    const auto& count = plan.grid_loops[0].count;
    const std::uint32_t index = count.divide(number).remainder;
    follows_another_ = index != 0;
    precedes_another_ = index + 1 != count.divisor();
  }

  __device__ static std::byte* shared() { return device::dynamic_shared(); }

  __device__ __forceinline__ TileCorner corner() const {
    TileCorner corner{0, 0, 0};
    std::uint32_t number = number_;
#pragma unroll 1
    for (std::uint32_t k = 0; k < plan_.grid_rank; ++k) {
      const GridLoop& loop = plan_.grid_loops[k];
      const auto [rest, index] = loop.count.divide(number);
      const auto coordinate =
          static_cast<std::int64_t>(std::uint64_t{index} * loop.step -
                                    (index + 1 == loop.count.divisor() ? loop.step_back : 0));
      corner.from += coordinate * loop.from;
      corner.to += coordinate * loop.to;
      number = rest;
    }
    corner.shared = plan_.origin + misalignment(plan_.from + corner.from);
    return corner;
  }

  __device__ Stretches stretches() const {
    return follows_another_ && precedes_another_ ? plan_.inner_stretches : plan_.outer_stretches;
  }
  __device__ Stretch* stretch_list() const {
    return reinterpret_cast<Stretch*>(row_list() + plan_.source_rows);
  }

  /// Lists the tile's rows and stretches, and loads it. The whole block calls this.
  __device__ __forceinline__ void load() const {
    for (std::uint32_t i = threadIdx.x; i < plan_.source_rows; i += kDenseThreads) {
      row_list()[i] = source_row(corner(), i);
    }
    for (std::uint32_t i = threads_above(); i < stretches().count; i += kDenseThreads) {
      stretch_list()[i] = stretch(corner(), i);
    }
    __syncthreads();
    const std::uint32_t words = plan_.source_rows * plan_.source_row_words.divisor();
    load_tile(shared(), words, [&](std::uint32_t item, bool wanted) -> TileWord {
      const auto [number, column] = plan_.source_row_words.divide(item);
      const SourceRow row = row_list()[number];
      return {plan_.from + row.first_word + column * kWordBytes,
              plan_.swizzle(row.shared + column * kWordBytes), wanted && column < row.words};
    });
    __syncthreads();
  }

 private:
  __device__ SourceRow* row_list() const {
    return reinterpret_cast<SourceRow*>(shared() + plan_.tile_bytes);
  }

  /// A word that hangs over an end of the source is loaded here, and left out of the row.
  __device__ __forceinline__ SourceRow source_row(const TileCorner& start, std::uint32_t i) const {
    const TileOffsets at = plan_.source_loops.at(i, 0, plan_.source_loops.count);
    const std::uint32_t offset = start.shared - plan_.origin + at.shared;
    const std::uint32_t lead = offset % kWordBytes;
    SourceRow row{start.from + at.global - lead, offset - lead,
                  (lead + plan_.source_row_bytes + kWordBytes - 1) / kWordBytes};
    const auto overhangs = [&](std::uint32_t column) {
      return load_overhanging(shared() + plan_.swizzle(row.shared + column * kWordBytes),
                              plan_.from + row.first_word + column * kWordBytes, plan_.readable);
    };
    if (overhangs(row.words - 1)) --row.words;
    if (row.words != 0 && overhangs(0)) {
      row = {row.first_word + kWordBytes, row.shared + kWordBytes, row.words - 1};
    }
    return row;
  }

  __device__ __forceinline__ Stretch stretch(const TileCorner& start, std::uint32_t i) const {
    const TileLoops& loops = plan_.destination_loops;
    const auto [number, run_number] = plan_.runs.divide(i);
    const TileOffsets at = loops.at(run_number, plan_.run_rank, loops.count);
    const std::int64_t run = start.to + at.global;
    const std::uint32_t address = narrow(address_bits(plan_.to + run));
    const auto next_sector = [&](std::uint32_t position) {
      return position + (0 - address - position) % narrow(kSectorBytes);
    };
    const std::uint32_t begin = follows_another_ ? next_sector(0) : 0;
    const std::uint32_t end =
        precedes_another_ ? next_sector(plan_.run_bytes - plan_.halo_bytes) : plan_.run_bytes;
    const std::uint32_t first_word = begin - ((address + begin) & plan_.lead_mask) +
                                     number * stretches().words.divisor() * kWordBytes;
    return {run, static_cast<std::int16_t>(start.shared + at.shared),
            static_cast<std::int16_t>(first_word), static_cast<std::int16_t>(begin),
            static_cast<std::int16_t>(end)};
  }

  const TilePlan& plan_;
  std::uint32_t number_;
  bool follows_another_ = false;  ///< Along the axis of its halo.
  bool precedes_another_ = false;
};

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

  const TileLoops& loops = plan.destination_loops;
  const TileCorner corner = tile.corner();
  with_granule(static_cast<int>(plan.unit.divisor()), [&](auto bytes) {
    for (std::uint32_t item = threadIdx.x; item < plan.units; item += kDenseThreads) {
      const TileOffsets at = loops.at(item, 0, loops.count);
      const std::byte* const from = Tile::shared() + plan.swizzle(corner.shared + at.shared);
      store(plan.to + corner.to + at.global, load<Granule<decltype(bytes)::value>>(from));
    }
  });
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
  const std::int64_t bytes = launch.tile_bytes(nest.bytes());
  TilePlan plan;
  if (!plan_tiles(launch, nest, bytes, plan) && !plan_tiles(launch, nest, bytes / 2, plan)) {
    return false;
  }
  start(launch, kernel_for(plan), tile_grid(launch, plan.tiles), plan.shared_bytes(), plan);
  return true;
}

}  // namespace ferry::hip
