#pragma once

// From a point's place in an index array to its address in the target.

#include <cstdint>

#include "ferry/device/hip.h"
#include "kernels/hip/walk/access.h"
#include "kernels/hip/walk/directory.h"
#include "kernels/hip/walk/walker.h"

namespace ferry::hip::walk {

__device__ __forceinline__ int integer_bytes(const Indices& indices) {
  return indices.wide ? 8 : 4;
}

/// Extends a 32-bit integer.
__device__ __forceinline__ std::uint64_t widen(const Indices& indices, std::uint32_t bits) {
  const std::uint64_t sign = indices.is_signed ? 0x80000000U : 0U;
  return (bits ^ sign) - sign;
}

/// One integer of any alignment.
__device__ __forceinline__ std::uint64_t read_integer(const Indices& indices, Address at) {
  const std::uint64_t bits = !indices.aligned ? read_bytes(at, integer_bytes(indices))
                             : indices.wide   ? read<std::uint64_t>(at)
                                              : read<std::uint32_t>(at);
  return indices.wide ? bits : widen(indices, static_cast<std::uint32_t>(bits));
}

/// Whether a coordinate is in a box's interval. An unsigned one past 2^63 is in none.
__device__ __forceinline__ bool holds(const Indices& indices, std::int64_t lo, std::uint64_t extent,
                                      std::uint64_t coordinate) {
  return coordinate - lo < extent &&
         (indices.is_signed || static_cast<std::int64_t>(coordinate) >= 0);
}

/// Reads the coordinates of an index, or of entry `entry` of a range, in turn.
struct Cursor {
  Address at;
  std::uint64_t entry;

  __device__ __forceinline__ std::uint64_t next(const Indices& indices) {
    const Address address = at;
    at += integer_bytes(indices);
    const std::uint64_t first = read_integer(indices, address);
    if (entry == 0) return first;
    const std::uint64_t reach =
        read_integer(indices, address + Address(indices.rank) * integer_bytes(indices)) - first;
    const std::uint64_t carry = entry <= reach ? 0 : entry / (reach + 1);
    const std::uint64_t coordinate = first + (entry - carry * (reach + 1));
    entry = carry;
    return coordinate;
  }
};

/// The bytes from a patch's corner to an index within it.
__device__ __forceinline__ std::uint64_t offset_in_patch(const Indices& indices,
                                                         const std::int64_t* lo,
                                                         const std::int64_t* shape, Cursor cursor) {
  const auto& blocks = *reinterpret_cast<const PatchTable::Blocks*>(shape);
  std::uint64_t offset = 0;
#pragma unroll 1
  for (int d = 0; d < indices.rank; ++d) {
    const auto along = static_cast<std::int64_t>(cursor.next(indices)) - lo[d];
    offset += along * shape[PatchTable::kBlocksWords + d];
    if (d == blocks.dimension) {
      const std::int64_t place = blocks.phase + blocks.step * along;
      offset += blocks.jump * ((place < 0 ? place - (blocks.length - 1) : place) / blocks.length);
    }
  }
  return offset;
}

/// The address of an index by way of the tree, or 0 if no patch holds it.
template <class Offset>
__device__ __forceinline__ Address find_in_tree(const Finder<Offset>& finder, const Cursor& index) {
  const Indices& indices = finder.indices;
  const PatchTable& patches = finder.patches;
  const std::int64_t rank = indices.rank;
  for (std::int64_t number = 0; number < patches.nodes;) {
    const std::int64_t* node = patches.tree + number * (2 * rank + 2);
    Cursor cursor = index;
    bool inside = true;
#pragma unroll 1
    for (int d = 0; inside && d < rank; ++d) {
      inside = holds(indices, node[d], node[rank + d], cursor.next(indices));
    }
    const std::int64_t patch = node[2 * rank + 1];
    if (inside && patch != BoxTree::kInner) {
      const std::int64_t* shape = patches.shapes + patch * (PatchTable::kBlocksWords + rank);
      return (patches.corners != nullptr ? patches.corners[patch] : finder.corner) +
             offset_in_patch(indices, node, shape, index);
    }
    number = inside ? number + 1 : node[2 * rank];
  }
  return 0;
}

/// Points the cursors at the ranges that supply these entries, and at nothing where none does.
template <class Offset, int Batch>
__device__ __forceinline__ void find_ranges(const Indices& indices, const RangeTable& table,
                                            const Offset (&places)[Batch],
                                            Cursor (&cursors)[Batch]) {
  std::uint64_t entries[Batch];
  std::uint32_t ranges[Batch];
  each<Batch>([&](int k) { entries[k] = shifted(table.first_entry, places[k]); });
  find_intervals(table.directory, table.lowest_entry, entries, ranges);
  each<Batch>([&](int k) {
    const Address range = indices.base + ranges[k] * indices.range_stride;
    cursors[k] = {ranges[k] < table.count ? range : 0,
                  entries[k] - table.directory.starts[ranges[k]]};
  });
}

/// The common case: aligned integers, one affine patch, and ranges only of rank 1.
template <class Offset, int Batch>
__device__ __forceinline__ void find_in_one_patch(const Finder<Offset>& finder,
                                                  const Cursor (&cursors)[Batch],
                                                  Address (&addresses)[Batch]) {
  const Indices& indices = finder.indices;
  Offset offsets[Batch] = {};
  bool inside[Batch];
  each<Batch>([&](int k) { inside[k] = cursors[k].at != 0; });
#pragma unroll 1
  for (int d = 0; d < indices.rank; ++d) {
    std::uint64_t coordinates[Batch] = {};
    if (indices.wide) {
      each<Batch>([&](int k) {
        if (inside[k]) coordinates[k] = read<std::uint64_t>(cursors[k].at + Address(d) * 8);
      });
    } else {
      std::uint32_t narrow[Batch] = {};
      each<Batch>([&](int k) {
        if (inside[k]) narrow[k] = read<std::uint32_t>(cursors[k].at + Address(d) * 4);
      });
      each<Batch>([&](int k) { coordinates[k] = widen(indices, narrow[k]); });
    }
    const auto dimension = finder.dimensions[d];
    each<Batch>([&](int k) {
      const std::uint64_t coordinate = coordinates[k] + cursors[k].entry;
      inside[k] &= holds(indices, dimension.lo, dimension.extent, coordinate);
      offsets[k] += static_cast<Offset>(coordinate - dimension.lo) * dimension.stride;
    });
  }
  each<Batch>([&](int k) { addresses[k] = inside[k] ? shifted(finder.corner, offsets[k]) : 0; });
}

/// The address that each index stands for, or 0 for a bad one. `places` are offsets into the index
/// array, or entry numbers.
template <class Offset, int Batch>
__device__ __forceinline__ void find(const Finder<Offset>& finder, const Offset (&places)[Batch],
                                     Address (&addresses)[Batch]) {
  Cursor cursors[Batch];
  if (finder.indices.ranges) {
    find_ranges(finder.indices, finder.ranges, places, cursors);
  } else {
    each<Batch>([&](int k) { cursors[k] = {shifted(finder.indices.base, places[k]), 0}; });
  }
  if (finder.kind == Finding::tree) {
    each<Batch>(
        [&](int k) { addresses[k] = cursors[k].at != 0 ? find_in_tree(finder, cursors[k]) : 0; });
  } else {
    find_in_one_patch(finder, cursors, addresses);
  }
}

/// Reports the `counted` sites as bad points. Their positions rise, and count from `origin`.
template <class Offset, int Batch>
__device__ __forceinline__ void count_bad(BadCounter& counter, const bool (&counted)[Batch],
                                          const Site<Offset> (&sites)[Batch],
                                          std::uint64_t origin) {
  unsigned long long count = 0;
  unsigned long long first = origin;
  each<Batch>([&](int k) {
    if (counted[k] && count++ == 0) first += sites[k].position;
  });
  if (count == 0) return;
  atomicAdd(&counter.count, count);
  atomicMin(&counter.first, first);
}

}  // namespace ferry::hip::walk
