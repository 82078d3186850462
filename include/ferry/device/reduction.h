#pragma once

// A user's reduction, for the host and for GPUs. Include this in a file that the GPU's compiler
// builds.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "ferry/device/atomic.h"
#include "ferry/device/hip.h"
#include "ferry/reduction.h"
#include "ferry/status.h"

namespace ferry::device {

struct AddressPair {
  std::byte* to;          ///< Null to skip the pair.
  const std::byte* from;  ///< Null for a value whose bytes are all zero.
};

/// `count` values to combine, on `stream` of the current device. Ferry brings every shape of
/// transfer into this form, so the user's compiler instantiates one small kernel.
struct ReductionLaunch {
  hipStream_t stream = nullptr;
  std::int64_t count = 0;  ///< At least 1.

  /// The values' addresses, in device memory. If this is null, they are evenly spaced instead.
  const AddressPair* pairs = nullptr;
  AddressPair first{};
  std::int64_t to_stride = 0;
  std::int64_t from_stride = 0;

  /// Set if a destination may be reached twice, or by others meanwhile.
  Locks locks{};
};

namespace detail {

template <class T>
struct alignas(T) BytesOf {
  unsigned char bytes[sizeof(T)];
};

template <class T>
__device__ __forceinline__ bool is_aligned_for(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address) % alignof(T) == 0;
}

template <class T>
__device__ __forceinline__ T read_volatile(const std::byte* address) {
  BytesOf<T> bytes;
  copy_volatile(&bytes, address, sizeof(T));
  return __builtin_bit_cast(T, bytes);
}

template <class T>
__device__ __forceinline__ T read_value(const std::byte* address) {
  if (address == nullptr) return __builtin_bit_cast(T, BytesOf<T>{});
  return is_aligned_for<T>(address) ? *reinterpret_cast<const T*>(address)
                                    : read_volatile<T>(address);
}

template <class Op>
__device__ __forceinline__ void reduce_pair(const AddressPair& pair, const Locks& locks) {
  using To = typename Op::To;
  using Bits = ferry::detail::Bits<sizeof(To)>;
  const auto operand = read_value<typename Op::From>(pair.from);
  const auto apply_bytewise = [&] {
    auto value = read_volatile<To>(pair.to);
    Op::apply(value, operand);
    copy_volatile(pair.to, &value, sizeof value);
  };
  if (locks.words == nullptr) {
    if (!is_aligned_for<To>(pair.to)) return apply_bytewise();
    return Op::apply(*reinterpret_cast<To*>(pair.to), operand);
  }
  if constexpr (sizeof(Bits) == sizeof(To)) {
    if (is_swappable(pair.to, sizeof(To))) {
      return swap_value(pair.to, sizeof(To), [&](std::uint64_t bits) {
        auto value = __builtin_bit_cast(To, static_cast<Bits>(bits));
        Op::apply(value, operand);
        return __builtin_bit_cast(Bits, value);
      });
    }
  }
  with_lock(locks, pair.to, apply_bytewise);
}

template <class Op>
__global__ void reduction_kernel(const ReductionLaunch launch) {
  const std::int64_t threads = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < launch.count;
       i += threads) {
    const AddressPair pair = launch.pairs != nullptr
                                 ? launch.pairs[i]
                                 : AddressPair{launch.first.to + i * launch.to_stride,
                                               launch.first.from + i * launch.from_stride};
    if (pair.to != nullptr) reduce_pair<Op>(pair, launch.locks);
  }
}

template <class Op>
void launch_reduction_kernel(const ReductionLaunch& launch) {
  constexpr unsigned kThreads = 256;
  constexpr std::int64_t kMostBlocks = 1 << 15;
  const std::int64_t wanted = (launch.count - 1) / kThreads + 1;
  const auto blocks = static_cast<unsigned>(wanted < kMostBlocks ? wanted : kMostBlocks);
  hipLaunchKernelGGL((reduction_kernel<Op>), blocks, kThreads, 0, launch.stream, launch);
  // This file may have a copy of the runtime to itself, whose errors Ferry would never see.
  if (const hipError_t error = hipGetLastError(); error != hipSuccess) {
    throw Error(Code::device_error,
                std::string("cannot launch a user's reduction: ") + hipGetErrorString(error));
  }
}

template <class Op>
ReductionTable table_of(std::string name) {
  ReductionTable table = ferry::detail::host_table<Op>(std::move(name));
  table.launch = launch_reduction_kernel<Op>;
  return table;
}

}  // namespace detail

/// Like `ferry::host_reduction`, for destinations in any memory. `Op::apply` and `Op::fold` are
/// marked `FERRY_HOST_DEVICE`.
template <class Op>
Reduction reduction(const std::string& name) {
  ReductionTable table = detail::table_of<Op>(name);
  table.fold = std::make_shared<const ReductionTable>(
      detail::table_of<ferry::detail::Fold<Op>>(name + " fold"));
  return Reduction(std::make_shared<const ReductionTable>(std::move(table)));
}

}  // namespace ferry::device
