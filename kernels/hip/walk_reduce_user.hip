// Brings any step into the form that a user's reduction takes: a strided run, or address pairs.

#include <algorithm>

#include "ferry/device/reduction.h"
#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/tuning.h"
#include "kernels/hip/walk/walk.h"

namespace ferry::hip::walk {
namespace {

device::AddressPair __host__ __device__ pair_of(Address to, Address from) {
  return {reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(from)};
}

struct ListPairs : Operation {
  device::AddressPair* pairs;
  std::uint32_t count;

  template <class Offset, int Batch>
  __device__ __forceinline__ void operator()(const Site<Offset> (&sites)[Batch]) const {
    each<Batch>([&](int k) {
      const Site<Offset>& site = sites[k];
      if (site.item < count)
        pairs[site.item] = pair_of(site.live ? site.to : 0, site.sourced ? site.from : 0);
    });
  }
};

}  // namespace

void reduce_by_user(Launcher& launcher, const Job& job, const ReductionTable& table,
                    bool contended) {
  if (table.launch == nullptr) {
    throw Error(Code::unsupported, "the reduction '" + table.name + "' was not compiled for a GPU");
  }
  device::ReductionLaunch launch{.stream = launcher.stream(),
                                 .locks = contended ? locks_of(launcher) : device::Locks{}};
  if (!job.points->boxes && !job.is_indirect() && job.points->count == 1 && job.axes.size() <= 1) {
    const Axis axis = job.axes.empty() ? Axis{} : job.axes[0];
    launch.count = axis.extent;
    launch.first = pair_of(job.to.base, job.from.base);
    launch.to_stride = axis.to;
    launch.from_stride = axis.from;
    table.launch(launch);
    return launcher.launched();
  }

  Route route = by_words(job, job.run);
  const std::int64_t items = route.count * route.items_per_position();
  const std::int64_t round = std::min(items, kTuning.pairs_per_round);
  auto* const pairs =
      static_cast<device::AddressPair*>(launcher.scratch(round * sizeof(device::AddressPair)));
  launch.pairs = pairs;
  for (std::int64_t first = 0; first < items; first += round) {
    launch.count = std::min(round, items - first);
    route.items = {first, first + launch.count};
    run(launcher, route, ListPairs{{}, pairs, static_cast<std::uint32_t>(launch.count)});
    table.launch(launch);
    launcher.launched();
  }
}

}  // namespace ferry::hip::walk
