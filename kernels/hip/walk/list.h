#pragma once

// The short way for the commonest indirect shape: a plain list of points, of which one side goes
// through aligned indices into one affine patch. It yields the same sites as the general locator,
// in a quarter of the instructions.

#include <cstdint>
#include <type_traits>

#include "ferry/device/hip.h"
#include "kernels/hip/walk/access.h"
#include "kernels/hip/walk/find.h"
#include "kernels/hip/walk/walker.h"

namespace ferry::hip::walk {

__device__ __forceinline__ Address stepped(Address base, std::uint32_t steps, std::int32_t stride) {
  return base + static_cast<Address>(std::int64_t{static_cast<std::int32_t>(steps)} * stride);
}

/// Adds one dimension's term to each address. The dimension's bounds are within the range of the
/// index type, so neither its width nor its sign can make a bad coordinate look good.
template <class Integer, int Batch>
__device__ __forceinline__ void add_coordinates(const List::Dimension& dimension,
                                                const Integer (&coordinates)[Batch],
                                                Address (&targets)[Batch],
                                                std::uint32_t (&outside)[Batch]) {
  each<Batch>([&](int k) {
    const Integer along = coordinates[k] - static_cast<Integer>(dimension.lo);
    if (along >= dimension.extent) outside[k] = 1;
    targets[k] = stepped(targets[k], static_cast<std::uint32_t>(along), dimension.stride);
  });
}

template <class Integer, int Batch>
__device__ __forceinline__ void follow_indices(const List& list,
                                               const std::uint32_t (&points)[Batch],
                                               Address (&targets)[Batch],
                                               std::uint32_t (&outside)[Batch]) {
#pragma unroll
  for (int d = 0; d < List::kMostRank; ++d) {
    if (d != 0 && d >= list.indices.rank) break;
    Integer coordinates[Batch];
    each<Batch>([&](int k) {
      const Address index = stepped(list.indices.base, points[k], list.index_stride);
      coordinates[k] = read<Integer>(index + d * sizeof(Integer), list.streams_indices);
    });
    add_coordinates(list.dimensions[d], coordinates, targets, outside);
  }
}

template <class Integer, int Batch>
__device__ __forceinline__ void follow_ranges(const List& list,
                                              const std::uint32_t (&points)[Batch],
                                              Address (&targets)[Batch],
                                              std::uint32_t (&outside)[Batch]) {
  Cursor cursors[Batch];
  find_ranges(list.indices, list.ranges, points, cursors);
  Integer coordinates[Batch] = {};
  each<Batch>([&](int k) {
    outside[k] = cursors[k].at == 0 ? 1 : 0;
    if (cursors[k].at != 0) coordinates[k] = read<Integer>(cursors[k].at);
  });
  each<Batch>([&](int k) { coordinates[k] += static_cast<Integer>(cursors[k].entry); });
  add_coordinates(list.dimensions[0], coordinates, targets, outside);
}

/// Whether neighbouring points mostly have neighbouring indices, so that passes would gain nothing.
/// Every thread takes the same samples, and so gets the same answer.
__device__ __forceinline__ bool is_clustered(const List& list) {
  int near = 0;
  each<List::kSamples>([&](int sample) {
    const Address index =
        stepped(list.indices.base, (sample + 1) * list.sample_spacing, list.index_stride);
    const std::uint32_t step =
        read<std::uint32_t>(index + list.index_stride) - read<std::uint32_t>(index);
    near += step + list.near_step <= 2 * list.near_step ? 1 : 0;
  });
  return near > List::kSamples / 2;
}

/// Fetches a pass's part of the target in order, which is far quicker than by scattered writes.
__device__ __forceinline__ void prefetch_part(const List& list, std::uint32_t thread) {
  if (thread >= list.prefetched_bytes / kLineBytes) return;
  prefetch(list.part_low + blockIdx.z * list.field_strides.target + blockIdx.y * list.part_bytes +
           thread * kLineBytes);
}

/// Takes the items from `first` on, `spacing` apart, for the block's pass and field.
template <ListKind Kind, int Batch>
__device__ __forceinline__ void locate_in_list(const List& list, bool in_parts, std::uint32_t first,
                                               std::uint32_t spacing,
                                               Site<std::uint32_t> (&sites)[Batch]) {
  const std::uint32_t pass = blockIdx.y;
  const std::uint32_t field = blockIdx.z;
  std::uint32_t points[Batch];
  std::uint32_t words[Batch] = {};
  Address targets[Batch];
  Address directs[Batch];
  each<Batch>([&](int k) {
    points[k] = lesser(first + k * spacing, list.items - 1);
    targets[k] = list.target + field * list.field_strides.target;
    directs[k] = list.direct + field * list.field_strides.direct;
  });
  if (list.words.divisor() != 1) {
    each<Batch>([&](int k) {
      const auto [point, word] = list.words.divide(points[k]);
      points[k] = point;
      words[k] = word;
      targets[k] = stepped(targets[k], word, list.word_strides.target);
      directs[k] = stepped(directs[k], word, list.word_strides.direct);
    });
  }

  std::uint32_t outside[Batch] = {};
  const auto follow = [&](auto integer) {
    if constexpr (Kind == ListKind::gather_ranges) {
      follow_ranges<decltype(integer)>(list, points, targets, outside);
    } else {
      follow_indices<decltype(integer)>(list, points, targets, outside);
    }
  };
  list.indices.wide ? follow(std::uint64_t{}) : follow(std::uint32_t{});

  std::uint32_t any_outside = 0;
  each<Batch>([&](int k) {
    const Address direct = stepped(directs[k], points[k], list.direct_stride);
    const bool live = first + k * spacing < list.items;
    const bool inside = outside[k] == 0;
    if constexpr (Kind == ListKind::scatter) {
      sites[k] = {.from = direct, .to = targets[k], .live = live && inside, .sourced = true};
    } else {
      sites[k] = {.from = targets[k],
                  .to = direct,
                  .live = live && (inside || list.reads_zeros),
                  .sourced = inside};
    }
    sites[k].position = points[k];
    any_outside |= outside[k];
  });
  if (any_outside != 0 && list.bad != nullptr && pass + field == 0) {
    bool counted[Batch];
    each<Batch>([&](int k) {
      counted[k] = outside[k] != 0 && words[k] == 0 && first + k * spacing < list.items;
    });
    count_bad(*list.bad, counted, sites, list.first_point);
  }

  if constexpr (Kind == ListKind::scatter) {
    if (in_parts) {
      const auto low =
          static_cast<std::uint32_t>(list.part_low + field * list.field_strides.target) +
          pass * list.part_bytes;
      each<Batch>([&](int k) {
        const auto point =
            static_cast<std::uint32_t>(sites[k].to) - words[k] * list.word_strides.target;
        sites[k].live &= point - low < list.part_bytes;
      });
    }
    if (list.dropped != nullptr) {
      each<Batch>([&](int k) { sites[k].live &= list.dropped[points[k]] == 0; });
    }
  }
}

}  // namespace ferry::hip::walk
