// A scatter with repeated indices. Every point first bids for its destination with its own number.
// Each bid that meets another marks the lower of the two as dropped, which leaves exactly the
// highest. The scatter then runs as if its indices were unique. Points go in rounds, in order, so
// a later round simply overwrites an earlier one.

#include <algorithm>
#include <bit>

#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/tuning.h"
#include "kernels/hip/walk/walk.h"

namespace ferry::hip::walk {
namespace {

using Entry = unsigned long long;

/// Finds higher rivals within the block, though not all of them, so that a popular destination gets
/// about one atomic a block.
template <class Offset, int Batch, class Key, class Amount>
__device__ __forceinline__ void bid_in_block(const Site<Offset> (&sites)[Batch], const Key& key,
                                             const Amount& bid, std::uint32_t (&rivals)[Batch]) {
  constexpr unsigned kItems = kThreads * Batch;
  __shared__ std::uint64_t keys[kItems];
  __shared__ std::uint32_t bids[kItems];
  __shared__ unsigned latest[kItems];  // By hash of the key, the last item.
  const auto item = [&](int k) { return k * kThreads + threadIdx.x; };
  const auto cell = [&](int k) {
    return (static_cast<unsigned>(key(k)) * 0x9e3779b9U >> 16) % kItems;
  };
  each<Batch>([&](int k) { latest[item(k)] = 0; });
  __syncthreads();
  each<Batch>([&](int k) {
    if (!sites[k].live) return;
    keys[item(k)] = key(k);
    bids[item(k)] = bid(k);
    atomicMax(&latest[cell(k)], item(k));
  });
  __syncthreads();
  each<Batch>([&](int k) {
    if (!sites[k].live) return;
    const unsigned other = latest[cell(k)];
    if (keys[other] == key(k) && bids[other] > bid(k)) rivals[k] = bids[other];
  });
}

/// A bid is a position plus 1, so that 0 means none.
struct Bid : Operation {
  static constexpr bool kFastScatter = true;

  /// A destination's key is its distance from `low`, shifted.
  Address low;
  int key_shift;
  /// 0 if `table` has a 32-bit cell for each key. Otherwise it is a hash table whose entries are a
  /// key above a bid.
  int hash_bits;
  int bid_bits;
  /// Whether to look before bidding, which spares popular cells most of their atomics.
  bool looks_first;
  Address table;
  std::uint8_t* dropped;

  /// Returns the bid that was there.
  __device__ __forceinline__ std::uint32_t bid_hashed(std::uint64_t key, std::uint32_t bid) const {
    const Entry entry = key << bid_bits | bid;
    const std::uint64_t mask = (std::uint64_t{1} << hash_bits) - 1;
    for (std::uint64_t place = key * 0x9e3779b97f4a7c15 >> (64 - hash_bits);; ++place) {
      Entry* const cell = global<Entry>(table) + (place & mask);
      Entry seen = atomicCAS(cell, Entry{0}, entry);
      if (seen == 0) return 0;
      if (seen >> bid_bits != key) continue;
      if (seen < entry) seen = atomicMax(cell, entry);
      return static_cast<std::uint32_t>(seen - (key << bid_bits));
    }
  }

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    const auto key = [&](int k) { return (sites[k].to - low) >> key_shift; };
    const auto bid = [&](int k) { return static_cast<std::uint32_t>(sites[k].position) + 1; };
    std::uint32_t rivals[Batch] = {};
    bid_in_block(sites, key, bid, rivals);
    const auto is_open = [&](int k) { return sites[k].live && rivals[k] < bid(k); };
    if (hash_bits != 0) {
      each<Batch>([&](int k) {
        if (is_open(k)) rivals[k] = bid_hashed(key(k), bid(k));
      });
    } else {
      each<Batch>([&](int k) {
        if (looks_first && is_open(k))
          rivals[k] = *static_cast<volatile unsigned*>(global<unsigned>(table) + key(k));
      });
      each<Batch>([&](int k) {
        if (is_open(k)) rivals[k] = atomicMax(global<unsigned>(table) + key(k), bid(k));
      });
    }
    each<Batch>([&](int k) {
      if (rivals[k] != 0) dropped[lesser(rivals[k], bid(k)) - 1] = 1;
    });
  }
};

int bits_of(std::int64_t value) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value)));
}

/// Distinct points are at least a run apart, and perhaps all on a coarser grid.
int key_shift_of(const Job& job) {
  const auto grid = static_cast<std::uint64_t>(job.to_point_spread());
  return std::max(bits_of(job.run) - 1, grid == 0 ? 0 : std::countr_zero(grid));
}

}  // namespace

void move_last_wins(Launcher& launcher, const Job& job) {
  const std::int64_t points = job.points->count;
  const Span destinations = job.to_points();
  const int key_shift = key_shift_of(job);
  const std::int64_t keys = (destinations.width() >> key_shift) + 1;
  const bool hashes = keys > kTuning.most_cells || keys / kTuning.cells_per_point > points;

  const int bid_bits = std::min(64 - bits_of(keys), 31);
  const std::int64_t round = std::min({points, hashes ? kTuning.hashed_points : kTuning.most_cells,
                                       (std::int64_t{1} << bid_bits) - 1});
  const int hash_bits = hashes ? bits_of(2 * round - 1) : 0;
  const std::int64_t table_bytes = hashes ? std::int64_t{sizeof(Entry)} << hash_bits : keys * 4;
  auto* const scratch = static_cast<std::uint8_t*>(launcher.scratch(table_bytes + round));
  const Bid bid{{},
                static_cast<Address>(destinations.low),
                key_shift,
                hash_bits,
                bid_bits,
                points > 2 * keys,
                reinterpret_cast<Address>(scratch),
                scratch + table_bytes};

  Route bidding = by_points(job);
  bidding.counts_bad = false;
  bidding.backwards = true;
  if (!hashes) split_into_passes(launcher, bidding, table_bytes, 0);
  Route moving = route_for_moving(launcher, job);
  moving.dropped = bid.dropped;
  for (std::int64_t first = 0; first < points; first += round) {
    bidding.first = moving.first = first;
    bidding.count = moving.count = std::min(round, points - first);
    // The runtime keeps a failure for `launched` to find.
    static_cast<void>(hipMemsetAsync(scratch, 0, table_bytes + round, launcher.stream()));
    launcher.launched();
    run(launcher, bidding, bid);
    move(launcher, moving);
  }
}

}  // namespace ferry::hip::walk
