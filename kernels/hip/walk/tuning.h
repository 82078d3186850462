#pragma once

#include <cstdint>

namespace ferry::hip::walk {

/// The thresholds of the sparse, indirect and reducing kernels. Figures are from an H100.
struct Tuning {
  /// What a slot costs, in words, with grains of 4 bytes or more and with smaller ones. Rows of
  /// 100 bytes take as long either way; runs of 16 single bytes are a fifth quicker by words.
  double slot_cost = 1.5;
  double ragged_slot_cost = 7;

  /// A box list has a mark for each position if its boxes hold at most this many on average, which
  /// takes at most 64 bytes a box.
  std::int64_t marked_box_positions = 256;

  /// Boxes go by a stencil if their span is at most this many times their bytes, and its bits take
  /// at most this many bytes a box.
  std::int64_t stencil_spread = 4;
  std::int64_t stencil_bytes_per_box = 512;
  /// Drawing a stencil takes the host 10 ns a row, so taller boxes get one only when used again.
  std::int64_t eagerly_drawn_rows = 4;
  /// Under this many bytes of span a row, a stencil's kernel prefetches whole cache lines.
  std::int64_t crowded_row_bytes = 64;

  /// A thread follows an index once for up to this many fields, provided that this leaves each
  /// multiprocessor `repeat_items`.
  std::int64_t most_repeats = 16;
  std::int64_t repeat_items = 4096;

  /// The part of the L2 cache that random accesses can count on. A scatter into 64 MiB takes 984,
  /// 549, 371 and 396 microseconds in 1, 2, 3 and 4 passes.
  double cache_share = 0.45;
  /// Passes must not read more than this for each point, since a miss would be cheaper. A scatter
  /// into 256 MiB still gains a third at this figure.
  std::int64_t pass_bytes_per_point = 96;
  /// Indices this close to their neighbours' need no passes.
  std::int64_t near_bytes = 128;

  /// A gather goes by bins if its target is this many times the L2 cache, and if target and cache
  /// together have at most this many bytes for each point of a round. From 64 MiB, three fields of
  /// 8 million points gain 40%, but one of 3 million would lose 15%.
  double binned_caches = 1.2;
  std::int64_t binned_bytes_per_point = 24;
  /// The points of a round, and the fewest that repay two more launches.
  std::int64_t binned_points = std::int64_t{1} << 24;
  std::int64_t least_binned_points = std::int64_t{1} << 18;

  /// Values along each side of the tile of a transposed reduction. With `float`, 16 takes 30%
  /// longer, 32 3% longer, and 128 as long.
  std::int64_t tile_side = 64;
  /// Values this narrow are transposed into scratch first, if they fill this part of the L2 cache,
  /// in rounds of so many caches.
  std::int64_t widest_staged_value = 2;
  std::int64_t least_staged_cache_part = 8;
  std::int64_t staged_caches = 4;

  /// A scatter with repeats has a cell for each destination, if that is at most `cells_per_point`
  /// and `most_cells`. Otherwise it hashes, in rounds whose table stays in the cache.
  std::int64_t cells_per_point = 8;
  std::int64_t most_cells = std::int64_t{1} << 26;
  std::int64_t hashed_points = std::int64_t{1} << 20;

  /// A block reduces into a private copy of the destination if it has this many values for each.
  /// A sum into 256 cells is 15 times as quick that way.
  std::int64_t values_per_private_cell = 4;
  /// Nests of up to this many values share a launch, which costs as much as reducing them.
  std::int64_t bundled_values = std::int64_t{1} << 17;
  /// Address pairs in one round of a user's reduction.
  std::int64_t pairs_per_round = std::int64_t{1} << 20;
};

inline constexpr Tuning kTuning{};

}  // namespace ferry::hip::walk
