#pragma once

// Many small nests in one launch, such as the faces, edges and corners of a halo.

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/hip/walk/walk.h"

namespace ferry::hip::walk {

/// As many as fit in a kernel's parameters. The grid has a row for each.
struct Bundle {
  static constexpr std::size_t kMostNests = 32;

  struct Member {
    Address from;
    Address to;
    std::uint32_t items;
    int loop_count;
    Loop<std::uint32_t> loops[kMostBundledLoops];
  };

  Member nests[kMostNests];
  bool constant;
};

template <class Op>
__global__ __launch_bounds__(kThreads) void bundle_kernel(FERRY_GRID_CONSTANT(Bundle) bundle,
                                                          const Op op) {
  const Bundle::Member& nest = bundle.nests[blockIdx.y];
  if (blockIdx.x * kThreads >= nest.items) return;
  op.begin();
  std::uint32_t rest = blockIdx.x * kThreads + threadIdx.x;
  Site<std::uint32_t> sites[1] = {
      {.from = nest.from, .to = nest.to, .live = rest < nest.items, .sourced = !bundle.constant}};
  for (int number = 0; number < nest.loop_count; ++number) {
    const Loop<std::uint32_t>& loop = nest.loops[number];
    const auto [quotient, step] = loop.extent.divide(rest);
    rest = quotient;
    sites[0].from = shifted(sites[0].from, step * loop.from);
    sites[0].to = shifted(sites[0].to, step * loop.to);
  }
  op(sites);
  op.end();
}

/// Applies an operation to each run, as a word. The jobs have one point, few loops
/// and 32-bit spans.
template <class Op>
void run_bundled(Launcher& launcher, std::span<const Job> jobs, const Op& op) {
  while (!jobs.empty()) {
    const std::size_t count = std::min(jobs.size(), Bundle::kMostNests);
    Bundle bundle{.nests = {}, .constant = jobs[0].constant};
    std::uint32_t most_items = 0;
    for (std::size_t i = 0; i < count; ++i) {
      Bundle::Member& nest = bundle.nests[i] = {jobs[i].from.base, jobs[i].to.base, 1, 0, {}};
      for (const Axis& axis : jobs[i].axes) {
        const auto extent = static_cast<std::uint32_t>(axis.extent);
        nest.loops[nest.loop_count++] = {device::Divider(extent),
                                         static_cast<std::uint32_t>(axis.from),
                                         static_cast<std::uint32_t>(axis.to)};
        nest.items *= extent;
      }
      most_items = std::max(most_items, nest.items);
    }
    const dim3 blocks((most_items - 1) / kThreads + 1, static_cast<unsigned>(count));
    hipLaunchKernelGGL((bundle_kernel<Op>), blocks, kThreads, 0, launcher.stream(), bundle, op);
    launcher.launched();
    jobs = jobs.subspan(count);
  }
}

}  // namespace ferry::hip::walk
