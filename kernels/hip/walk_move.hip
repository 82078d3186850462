#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/tuning.h"
#include "kernels/hip/walk/walk.h"

namespace ferry::hip::walk {
namespace {

struct MoveWords : Operation {
  static constexpr bool kFastAffine = true;
  static constexpr bool kFastOnePatch = true;

  Word constant;
  int width;  ///< 0 moves nothing.
  /// Whether a side is touched only once, while the other needs the cache.
  bool streams_from;
  bool streams_to;

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    if (width == 0) return;
    with_width<kWordBytes>(width, [&](auto granule) {
      using T = decltype(granule);
      T values[Batch];
      each<Batch>([&](int k) {
        values[k] = extract<sizeof(T)>(constant, 0);
        if (!sites[k].live || sites[k].from == 0) return;
        values[k] = streams_from ? read_once<T>(sites[k].from) : read<T>(sites[k].from);
      });
      each<Batch>([&](int k) {
        if (!sites[k].live) return;
        streams_to ? write_once(sites[k].to, values[k]) : write(sites[k].to, values[k]);
      });
    });
  }
};

struct MoveSlots : Operation {
  static constexpr int kBatch = 2;
  static constexpr bool kSlots = true;
  static constexpr bool kFastAffine = true;

  Word constant;
  int grain;

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    Slot slots[Batch];
    Word words[Batch];
    each<Batch>([&](int k) { slots[k] = Slot::of(sites[k]); });
    with_width<8>(grain, [&](auto granule) {
      each<Batch>(
          [&](int k) { words[k] = slots[k].template read_source<decltype(granule)>(constant); });
    });
    each<Batch>([&](int k) { slots[k].write_back(words[k]); });
  }
};

}  // namespace

Route route_for_moving(const Launcher& launcher, const Job& job) {
  const int grain = job.grain();
  Route route = suits_slots(job, grain) ? by_slots(job) : by_words(job, grain);
  fit_to_cache(launcher, route);
  return route;
}

void move(Launcher& launcher, const Route& route) {
  const Job& job = *route.job;
  if (route.slots) return run(launcher, route, MoveSlots{{}, job.pattern, job.grain()});
  const bool gathers = job.from.search.has_value();
  const bool scatters = job.to.search.has_value();
  const bool streams = kTuning.streams && gathers != scatters;
  run(launcher, route,
      MoveWords{{},
                job.pattern,
                job.run == 0 ? 0 : job.grain(),
                streams && scatters,
                streams && gathers});
}

}  // namespace ferry::hip::walk
