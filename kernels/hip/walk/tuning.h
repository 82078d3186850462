#pragma once

#include <cstdint>

namespace ferry::hip::walk {

/// The thresholds of the sparse, indirect and reducing kernels. Figures are from an H100.
struct Tuning {
  /// What a slot costs, in words, with grains of 4 bytes or more and with smaller ones.
  double slot_cost = 1.5;
  double ragged_slot_cost = 3;

  /// A box list has a mark for each position if its boxes hold at most this many on average.
  std::int64_t marked_box_positions = 256;

  /// A thread loops over at most this many fields itself,
  std::int64_t most_repeats = 16;
  /// provided that this leaves each multiprocessor so many items.
  std::int64_t repeat_items = 4096;

  /// The part of the L2 cache that random accesses can count on.
  double cache_share = 0.45;
  /// Passes must not read more than this for each point, since a miss would be cheaper.
  std::int64_t pass_bytes_per_point = 96;
  /// The cache's unit of allocation. Writes of less make memory read it first.
  std::int64_t sector_bytes = 32;
  bool gather_passes = false;
  bool streams = true;

  /// Values along each side of the tile of a transposed reduction.
  std::int64_t tile_side = 32;

  /// A scatter with repeats has a cell for each destination, if that is at most this many a point
  std::int64_t cells_per_point = 8;
  /// and this many in all.
  std::int64_t most_cells = std::int64_t{1} << 26;
  /// Otherwise it hashes this many points a round, so that the table stays in the cache.
  std::int64_t hashed_points = std::int64_t{1} << 20;

  /// A block reduces into a private copy of the destination if it has this many values for each.
  std::int64_t values_per_private_cell = 4;
  /// Address pairs in one round of a user's reduction.
  std::int64_t pairs_per_round = std::int64_t{1} << 20;
};

inline constexpr Tuning kTuning{};

}  // namespace ferry::hip::walk
