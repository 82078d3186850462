#pragma once

// From item numbers to addresses. A thread takes a batch of items through each stage together: the
// run-time branches are paid once a batch, and the batch's loads are in flight at the same time.

#include <cstdint>
#include <type_traits>

#include "ferry/device/hip.h"
#include "kernels/hip/walk/access.h"
#include "kernels/hip/walk/directory.h"
#include "kernels/hip/walk/find.h"
#include "kernels/hip/walk/walker.h"

namespace ferry::hip::walk {

template <class Offset, int Batch>
class Locator {
 public:
  /// Takes the items from `first` on, `spacing` apart.
  __device__ __forceinline__ Locator(const Walker<Offset>& walker, Offset first, Offset spacing,
                                     Site<Offset> (&sites)[Batch])
      : walker_(walker), sites_(sites) {
    each<Batch>([&](int k) {
      const Offset item = first + k * spacing;
      const bool live = item < walker.end_item;
      // An item past the end follows the last one, so that its table reads need no guard.
      rest_[k] = live ? item : walker.end_item - 1;
      sites[k] = {.end = walker.length,
                  .item = item - walker.first_item,
                  .live = live,
                  .sourced = !walker.constant};
    });
  }

  template <bool Indirect, bool Slots>
  __device__ __forceinline__ void locate() {
    run_loops(0, walker_.inner_loops);
    split_position<Indirect>();
    run_loops(walker_.inner_loops, walker_.all_loops);
    if (walker_.boxes.entries != nullptr) {
      walk_boxes<Slots>();
    } else if (Indirect) {
      each<Batch>([&](int k) {
        advance(k, walker_.per_point, walker_.first_position + sites_[k].position);
      });
    }
    each<Batch>([&](int k) {
      sites_[k].from = shifted(walker_.from, from_[k]);
      sites_[k].to = shifted(walker_.to, to_[k]);
      if (!Slots) sites_[k].live &= sites_[k].along < walker_.length;
    });
    if constexpr (Indirect) look_up();
  }

 private:
  using Signed = std::make_signed_t<Offset>;

  __device__ __forceinline__ Offset take(int k, const device::Divider<Offset>& extent) {
    const auto [quotient, remainder] = extent.divide(rest_[k]);
    rest_[k] = quotient;
    return remainder;
  }

  __device__ __forceinline__ void advance(int k, const Strides<Offset>& strides, Offset steps) {
    from_[k] += steps * strides.from;
    to_[k] += steps * strides.to;
    gather_[k] += steps * strides.gather;
    scatter_[k] += steps * strides.scatter;
  }

  __device__ __forceinline__ void run_loops(int begin, int end) {
#pragma unroll 1
    for (int number = begin; number < end; ++number) {
      const Loop<Offset> loop = walker_.loops[number];
      each<Batch>([&](int k) {
        const Offset step = take(k, loop.extent);
        from_[k] += step * loop.from;
        to_[k] += step * loop.to;
        sites_[k].along += step * loop.along;
      });
    }
  }

  template <bool Indirect>
  __device__ __forceinline__ void split_position() {
    const bool in_parts = Indirect && walker_.parts.bytes != 0;
    if (!in_parts && walker_.inner_loops == walker_.all_loops) {
      each<Batch>([&](int k) { sites_[k].position = rest_[k]; });
      return;
    }
    each<Batch>([&](int k) { sites_[k].position = take(k, walker_.positions); });
    if (in_parts) each<Batch>([&](int k) { pass_[k] = take(k, walker_.passes); });
  }

  template <bool Slots>
  __device__ __forceinline__ void walk_boxes() {
    const Boxes<Offset>& boxes = walker_.boxes;
    Offset within[Batch];
    std::uint32_t box[Batch];
    each<Batch>([&](int k) { within[k] = walker_.first_position + sites_[k].position; });
    find_intervals(boxes.directory, Offset{0}, within, box);

    const auto entry = [&](int k, std::uint32_t number) {
      return boxes.entries[box[k] * Offset(boxes.rank + 1) + number];
    };
    const bool rows = Slots && boxes.point_bytes != 0;
    if (rows) {
      each<Batch>([&](int k) { within[k] = enter_row(k, within[k], entry); });
    } else {
      each<Batch>([&](int k) {
        advance(k, walker_.per_point, within[k] - boxes.first_point);
        within[k] -= entry(k, 0).first;
      });
    }
#pragma unroll 1
    for (int d = rows ? 1 : 0; d < boxes.rank; ++d) {
      const Strides<Offset> strides = boxes.strides[d];
      typename Boxes<Offset>::Entry sides[Batch];
      Offset carry[Batch] = {};
      each<Batch>([&](int k) { sides[k] = entry(k, 1 + boxes.order[d]); });
      if (d + 1 < boxes.rank) each<Batch>([&](int k) { carry[k] = within[k] / sides[k].second; });
      each<Batch>([&](int k) {
        advance(k, strides, sides[k].first + within[k] - carry[k] * sides[k].second);
        within[k] = carry[k];
      });
    }
  }

  /// Takes a slot to the start of its row, and returns the row's number within the box.
  template <class Entries>
  __device__ __forceinline__ Offset enter_row(int k, Offset position, const Entries& entry) {
    const Boxes<Offset>& boxes = walker_.boxes;
    const auto [first_slot, first_point] = entry(k, 0);
    const auto [lo, extent] = entry(k, 1 + boxes.order[0]);
    const Offset slots = slots_of(extent * boxes.point_bytes, boxes.slack);
    const Offset row = boxes.rank > 1 ? (position - first_slot) / slots : 0;
    const Offset point = first_point + row * extent - boxes.first_point;
    advance(k, walker_.per_point, point);
    advance(k, boxes.strides[0], lo);

    // The step may begin or end in the middle of a row.
    const Offset left = boxes.point_count - point;
    sites_[k].along = (position - first_slot - row * slots) * kWordBytes;
    sites_[k].begin = static_cast<Signed>(point) < 0 ? (0 - point) * boxes.point_bytes : 0;
    sites_[k].end = (left < extent ? left : extent) * boxes.point_bytes;
    return row;
  }

  __device__ __forceinline__ void look_up() {
    bool bad[Batch] = {};
    Address found[Batch];
    if (walker_.gather.kind != Finding::none) {
      find(walker_.gather, gather_, found);
      each<Batch>([&](int k) {
        bad[k] = found[k] == 0;
        sites_[k].live &= found[k] != 0 || walker_.reads_zeros;
        sites_[k].from += found[k];
        sites_[k].sourced = found[k] != 0;
      });
    }
    if (walker_.scatter.kind != Finding::none) {
      find(walker_.scatter, scatter_, found);
      each<Batch>([&](int k) {
        bad[k] |= found[k] == 0;
        sites_[k].live &= found[k] != 0;
        sites_[k].to += found[k];
      });
      keep_own_part(found);
    }
    if (walker_.bad != nullptr) report(bad);
    if (walker_.dropped != nullptr) {
      each<Batch>([&](int k) { sites_[k].live &= walker_.dropped[sites_[k].position] == 0; });
    }
  }

  __device__ __forceinline__ void keep_own_part(const Address (&found)[Batch]) {
    const Parts& parts = walker_.parts;
    if (parts.bytes == 0) return;
    each<Batch>([&](int k) {
      sites_[k].live &= found[k] - parts.low - pass_[k] * parts.bytes < parts.bytes;
    });
  }

  /// Each bad point is counted by its first item.
  __device__ __forceinline__ void report(const bool (&bad)[Batch]) {
    bool any = false;
    each<Batch>([&](int k) { any |= bad[k]; });
    if (!any) return;
    bool counted[Batch];
    each<Batch>([&](int k) {
      const Offset item = sites_[k].item + walker_.first_item;
      counted[k] =
          bad[k] && item < walker_.end_item && item == sites_[k].position * walker_.items_per_point;
    });
    count_bad(*walker_.bad, counted, sites_, walker_.first_position - walker_.boxes.first_point);
  }

  const Walker<Offset>& walker_;
  Site<Offset> (&sites_)[Batch];
  Offset rest_[Batch];
  Offset pass_[Batch] = {};
  Offset from_[Batch] = {};
  Offset to_[Batch] = {};
  Offset gather_[Batch] = {};
  Offset scatter_[Batch] = {};
};

}  // namespace ferry::hip::walk
