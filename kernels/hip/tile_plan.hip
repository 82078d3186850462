#include "kernels/hip/tile_plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <limits>

namespace ferry::hip {
namespace {

/// A block works out one offset for each granule of a row, so rows of words are no longer.
constexpr std::int64_t kMostRowGranules = 512;
/// Room for the kernel's static shared memory.
constexpr std::size_t kColumnTableBytes = 4096;

/// An axis of the tile, with its strides in shared and in global memory.
struct TileAxis {
  std::int64_t extent;
  std::int64_t shared;
  std::int64_t global;

  /// A loop that takes `step` coordinates at a time.
  TileLoop loop(std::int64_t step = 1) const {
    return {divider(step == 1 ? extent : divide_up(extent, step)),
            static_cast<std::int32_t>(shared), global, narrow(step), narrow(extent - step)};
  }
};

/// The lengths of a destination row, in granules.
struct RowLengths {
  std::int64_t wanted;
  std::int64_t most;
  std::int64_t sector;

  /// How much of an axis to add to a row of `row` granules.
  std::int64_t share(std::int64_t row, std::int64_t extent) const {
    if (row * extent <= wanted) return extent;
    const auto whole_sectors = [&](std::int64_t part) { return (row * part & (sector - 1)) == 0; };
    std::int64_t part = 1;
    while ((extent & part) == 0 && 2 * row * part <= most &&
           (row * part < wanted || !whole_sectors(part))) {
      part *= 2;
    }
    if (whole_sectors(part) && 2 * row * part > wanted) return part;
    return divide_up(extent, divide_up(extent, most / row));
  }
};

class TilePlanner {
 public:
  TilePlanner(const DenseLaunch& launch, const Nest& nest, std::int64_t tile_bytes, TilePlan& plan)
      : launch_(launch), nest_(nest), shape_(nest, tile_bytes), plan_(plan) {}

  bool run() {
    plan_.from = launch_.task.address(nest_.from);
    plan_.to = launch_.task.address(nest_.to);
    const Reach reach = reach_of(nest_, &Axis::from);
    plan_.readable = {plan_.from + reach.begin, plan_.from + reach.end};
    if (!lay_out_grid()) return false;
    choose_columns();
    lay_out_source();
    lay_out_destination();
    if (plan_.column == Column::word && !rows_are_aligned()) plan_.column = Column::shifted_word;
    share_out_rows();
    choose_swizzle();
    return plan_.tile_bytes <= kLargestTile && plan_.shared_bytes() + kColumnTableBytes <=
                                                   launch_.launcher.limits().shared_bytes_per_block;
  }

 private:
  bool is_cut(std::size_t k) const { return shape_.extent(k) < nest_.axes[k].extent; }

  /// Tiles that share lines of the destination come together, then those that share the source's.
  bool lay_out_grid() {
    std::array<std::size_t, kMaxAxes> order{};
    std::size_t rank = 0;
    for (std::size_t k = 0; k < nest_.axes.size(); ++k) {
      if (is_cut(k)) order[rank++] = k;
    }
    const auto source = shape_.source_order();
    const auto fastest =
        std::find_if(source.begin(), source.end(), [&](auto k) { return is_cut(k); });
    if (rank > 2 && *fastest != order[0]) {
      auto* const place = std::find(order.data(), order.data() + rank, *fastest);
      std::rotate(order.data() + 1, place, place + 1);
    }

    std::int64_t tiles = 1;
    for (std::size_t i = 0; i < rank; ++i) {
      const Axis& axis = nest_.axes[order[i]];
      const std::int64_t step = shape_.extent(order[i]);
      const std::int64_t last = axis.extent - step;
      const std::int64_t count = divide_up(axis.extent, step);
      tiles *= count;
      if (tiles > std::numeric_limits<std::int32_t>::max()) return false;
      plan_.grid_loops[i] = {divider(count), narrow(step), last, axis.from, axis.to};
      source_starts_ |= step * axis.from | last * axis.from;
      destination_starts_ |= step * axis.to | last * axis.to;
    }
    plan_.grid_rank = narrow(rank);
    plan_.tiles = narrow(tiles);
    destination_starts_ |= address_bits(plan_.to);
    return true;
  }

  void choose_columns() {
    std::int64_t source_bits = address_bits(plan_.from) | nest_.element;
    std::int64_t destination_bits = destination_starts_;
    std::int64_t run = nest_.element;
    for (std::size_t k = 0; k < nest_.axes.size(); ++k) {
      const Axis& axis = nest_.axes[k];
      source_bits |= axis.from;
      if (axis.to == run) {
        run *= shape_.extent(k);
      } else if (shape_.extent(k) > 1) {
        destination_bits |= axis.to;
      }
    }
    const DenseTuning& tuning = launch_.tuning;
    const int common = granule_of(source_bits | destination_bits);
    const bool aligned = granule_of(destination_bits) == kWordBytes;
    if (run < tuning.least_word_run ||
        common > (aligned ? tuning.largest_gathered_granule : tuning.largest_shifted_granule)) {
      plan_.column = Column::granule;
      plan_.granule = common;
    } else {
      plan_.column = aligned ? Column::word : Column::shifted_word;
      plan_.granule = granule_of(source_bits | 8);
    }
  }

  /// Axes with short strides make up a source row, gaps and all. The others step from row to row.
  void lay_out_source() {
    std::int64_t span = nest_.element;
    std::int64_t origin = 0;
    std::array<std::size_t, kMostTileAxes> row_axes{};
    for (const std::size_t k : shape_.source_order()) {
      const std::int64_t stride = nest_.axes[k].from;
      if (shape_.extent(k) == 1) continue;
      if (TileShape::joins_row(stride, span)) {
        shared_strides_[k] = stride;
        span += (shape_.extent(k) - 1) * std::abs(stride);
        if (stride < 0) origin -= (shape_.extent(k) - 1) * stride;
      } else {
        row_axes[plan_.source_rank++] = k;
        source_starts_ |= stride;
      }
    }
    plan_.from -= origin;
    // The most by which a row can start past a word, and so the gap that keeps rows' words apart.
    const std::int64_t lead = kWordBytes - granule_of(source_starts_ | address_bits(plan_.from));

    std::int64_t size = span;
    std::int64_t rows = 1;
    for (std::size_t i = 0; i < plan_.source_rank; ++i) {
      const std::size_t k = row_axes[i];
      const std::int64_t stride = nest_.axes[k].from;
      shared_strides_[k] = size + lead + ((stride - size - lead) & (kWordBytes - 1));
      plan_.source_loops[i] = TileAxis{shape_.extent(k), shared_strides_[k], stride}.loop();
      size += (shape_.extent(k) - 1) * shared_strides_[k];
      rows *= shape_.extent(k);
    }
    const std::int64_t row_words = divide_up(span + lead, kWordBytes);
    plan_.tile_bytes = narrow(round_up(size + lead, kBankLineBytes));
    plan_.source_words = narrow(rows * row_words);
    plan_.source_row_words = divider(row_words);
    plan_.source_row_bytes = narrow(span);
    plan_.origin = narrow(origin);
  }

  RowLengths row_lengths() const {
    const std::int64_t granule = plan_.granule;
    const std::int64_t sector = kSectorBytes / granule;
    if (plan_.column == Column::granule) return {kMostColumns / 2, kMostColumns, sector};
    const std::int64_t most = std::min(kMostColumns * kWordBytes / granule, kMostRowGranules);
    // Each misaligned row has two ragged ends, so fewer is better.
    return {plan_.column == Column::word ? launch_.tuning.aligned_row_bytes / granule : most, most,
            sector};
  }

  /// The destination's fastest axes make up a row, and the others step from row to row.
  void lay_out_destination() {
    const std::int64_t granule = plan_.granule;
    const RowLengths lengths = row_lengths();
    std::array<TileLoop, kMostTileAxes + 1> row_loops;
    std::int64_t row = 1;
    bool row_is_open = true;
    const auto add = [&](const TileAxis& axis) {
      if (axis.extent == 1) return;
      row_is_open &= plan_.column == Column::granule || axis.global == row * granule;
      const std::int64_t part = row_is_open ? lengths.share(row, axis.extent) : 1;
      row *= part;
      if (part > 1) {
        plan_.destination_loops[plan_.column_rank++] =
            TileAxis{part, axis.shared, axis.global}.loop();
      }
      if (part < axis.extent) {
        row_loops[plan_.row_rank++] = axis.loop(part);
        row_is_open = false;
      }
    };
    add({nest_.element / granule, granule, granule});
    for (std::size_t k = 0; k < nest_.axes.size(); ++k) {
      add({shape_.extent(k), shared_strides_[k], nest_.axes[k].to});
    }

    // Rows that a wave takes together then read the same words of shared memory, or the next.
    TileLoop* const sorted = plan_.destination_loops + plan_.column_rank;
    std::copy_n(row_loops.begin(), plan_.row_rank, sorted);
    std::sort(sorted, sorted + plan_.row_rank, [](const TileLoop& a, const TileLoop& b) {
      return std::abs(a.shared) * a.step < std::abs(b.shared) * b.step;
    });
    plan_.row_granules = narrow(row);
    plan_.rows = 1;
    for (std::uint32_t i = 0; i < plan_.row_rank; ++i) plan_.rows *= sorted[i].count.divisor();
  }

  /// Cutting an aligned run can still leave misaligned rows.
  bool rows_are_aligned() const {
    std::int64_t starts = 0;
    for (std::uint32_t i = 0; i < plan_.row_rank; ++i) {
      const TileLoop& loop = plan_.destination_loops[plan_.column_rank + i];
      starts |= loop.step * loop.global | loop.last * loop.global;
    }
    return granule_of(starts) == kWordBytes;
  }

  void share_out_rows() {
    std::int64_t columns = plan_.row_granules;
    std::int64_t threads = kDenseThreads;
    if (plan_.column != Column::granule) columns = divide_up(columns * plan_.granule, kWordBytes);
    if (plan_.column == Column::shifted_word) {
      ++columns;
      threads -= kDenseThreads / launch_.launcher.limits().wave_width;
    }
    plan_.row_threads = divider(columns);
    plan_.rows_per_pass = narrow(threads / columns);
  }

  /// Takes the swizzle that spreads a row's first columns over the most banks.
  void choose_swizzle() {
    constexpr int kSamples = kBankLineBytes / kWordBytes;
    const std::int64_t apart = plan_.column == Column::granule
                                   ? std::min<std::int64_t>(nest_.element, kWordBytes)
                                   : kWordBytes;
    const auto granules = narrow(apart / plan_.granule);
    std::array<std::uint32_t, kSamples> samples{};
    for (std::uint32_t i = 0; i < kSamples; ++i) {
      samples[i] = plan_.origin + offsets_at(plan_.destination_loops,
                                             plan_.column_rank + plan_.row_rank, i * granules)
                                      .shared;
    }
    const auto spread = [&](const Swizzle& swizzle) {
      unsigned banks = 0;
      for (const std::uint32_t sample : samples) {
        banks |= 1U << (swizzle(sample) & kBankWordBits) / kWordBytes;
      }
      return std::popcount(banks);
    };
    int best = spread(plan_.swizzle);
    // From the bits that number a line, up to the highest of a tile.
    for (std::uint32_t shift = 3; shift <= 9 && best < kSamples; ++shift) {
      const Swizzle swizzle{shift, kBankWordBits};
      if (const int banks = spread(swizzle); banks > best) {
        best = banks;
        plan_.swizzle = swizzle;
      }
    }
  }

  const DenseLaunch& launch_;
  const Nest& nest_;
  const TileShape shape_;
  TilePlan& plan_;
  std::array<std::int64_t, kMaxAxes> shared_strides_{};
  /// The OR of the distances between tiles, and then of more that decides where rows start.
  std::int64_t source_starts_ = 0;
  std::int64_t destination_starts_ = 0;
};

}  // namespace

bool plan_tiles(const DenseLaunch& launch, const Nest& nest, std::int64_t tile_bytes,
                TilePlan& plan) {
  plan = {};
  return TilePlanner(launch, nest, tile_bytes, plan).run();
}

}  // namespace ferry::hip
