#pragma once

#include <memory>

#include "ferry/channel/channel.h"
#include "kernels/host/work.h"

namespace ferry::host {

/// Deals pages out to lanes by a multiplicative hash, so that clustered indices spread too.
inline std::int64_t lane_of_page(const std::byte* address, std::int64_t lanes) {
  const auto page = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address) >> 12);
  return std::int64_t{page * 0x9e3779b1U} * lanes >> 32;
}

/// Whether the step is a scatter of single, small elements.
bool can_bin(const Step& step);

/// For a long scatter of small points, whose threads must not write the same lines: each thread
/// owns some pages of the target. Batch by batch, each sorts a stretch of the points by owner, and
/// then applies what all have sorted for it, in order. Null for any other task, for too few threads
/// to repay the sorting, or if there is no memory for the bins.
std::unique_ptr<Work> divide_into_bins(Task& task, Resources& resources, std::int64_t threads);

}  // namespace ferry::host
