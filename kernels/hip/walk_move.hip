#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/tuning.h"
#include "kernels/hip/walk/walk.h"

namespace ferry::hip::walk {
namespace {

struct MoveWords : Operation {
  static constexpr bool kFastAffine = true;
  static constexpr bool kFastGather = true;
  static constexpr bool kFastScatter = true;

  Word constant;
  int width;     ///< 0 moves nothing.
  bool streams;  ///< Whether the source should leave the cache to the destination.

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    if (width == 0) return;
    with_width<kWordBytes>(width, [&](auto granule) {
      using T = decltype(granule);
      T values[Batch];
      each<Batch>([&](int k) {
        values[k] = extract<sizeof(T)>(constant, 0);
        if (sites[k].live && sites[k].sourced) values[k] = read<T>(sites[k].from, streams);
      });
      each<Batch>([&](int k) {
        if (sites[k].live) write(sites[k].to, values[k]);
      });
    });
  }
};

/// Fetches a cache sector that was just written in part, which is quicker than leaving it to be
/// merged when it is evicted.
template <class Offset>
__device__ __forceinline__ void prefetch_end(const Slot& slot, const Site<Offset>& site) {
  if (slot.begin < slot.end && slot.shares_sector(site)) prefetch(slot.to + slot.begin);
}

struct MoveSlots : Operation {
  static constexpr int kBatch = 2;
  static constexpr bool kSlots = true;
  static constexpr bool kFastAffine = true;

  int grain;
  bool prefetches;
  bool periodic;
  device::Divider<std::uint64_t> period;

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    Slot slots[Batch];
    Word words[Batch];
    each<Batch>([&](int k) { slots[k] = Slot::of(sites[k]); });
    if (periodic) {
      each<Batch>([&](int k) {
        // A run's first slot starts before it.
        const std::uint64_t place = slots[k].from - sites[k].from + kWordBytes * period.divisor();
        slots[k].from = sites[k].from + period.divide(place).remainder;
      });
    }
    with_width<8>(grain, [&](auto granule) {
      each<Batch>([&](int k) { words[k] = slots[k].template read_source<decltype(granule)>({}); });
    });
    each<Batch>([&](int k) {
      slots[k].write_back(words[k]);
      if (prefetches) prefetch_end(slots[k], sites[k]);
    });
  }
};

struct FillSlots : Operation {
  static constexpr int kBatch = 2;
  static constexpr bool kSlots = true;
  static constexpr bool kFastAffine = true;

  Word constant;
  bool prefetches;

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    each<Batch>([&](int k) {
      const Slot slot = Slot::of(sites[k]);
      // Whole words leave the cache first, to make room for the sectors that wait for their rest.
      if (prefetches && slot.end - slot.begin == kWordBytes) {
        write_once(slot.to, constant);
      } else {
        slot.write_back(constant);
      }
      if (prefetches) prefetch_end(slot, sites[k]);
    });
  }
};

}  // namespace

Route route_for_moving(const Launcher& launcher, const Job& job) {
  const int grain = job.grain();
  Route route = suits_slots(job, grain) ? by_slots(job) : by_words(job, grain);
  route.prefetches = route.slots && job.has_gaps() && !launcher.crosses_link();
  fit_to_cache(launcher, route);
  return route;
}

void move(Launcher& launcher, const Route& route) {
  const Job& job = *route.job;
  if (route.slots && job.constant)
    return run(launcher, route, FillSlots{{}, job.pattern, route.prefetches});
  if (route.slots) {
    const device::Divider period(static_cast<std::uint64_t>(job.run));
    return run(launcher, route, MoveSlots{{}, job.grain(), route.prefetches, job.periodic, period});
  }
  run(launcher, route,
      MoveWords{{}, job.pattern, job.run == 0 ? 0 : job.grain(), route.passes > 1});
}

}  // namespace ferry::hip::walk
