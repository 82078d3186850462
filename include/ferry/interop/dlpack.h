#pragma once

// Views of DLPack tensors, which NumPy, PyTorch, JAX and CuPy give. It needs DLPack 0.6 or later.

#include <dlpack/dlpack.h>

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "ferry/engine.h"
#include "ferry/interop/strides.h"
#include "ferry/limits.h"

namespace ferry {
namespace detail {

template <class Managed>
concept ManagedTensor = std::same_as<decltype(Managed::dl_tensor), DLTensor>;

[[noreturn]] inline void refuse_tensor(Code code, const char* what, std::int64_t number,
                                       const char* why) {
  throw Error(code, std::string("the tensor has ") + what + ' ' + std::to_string(number) + why);
}

inline Scalar scalar_of(DLDataType type) {
  const auto by_width = [&](Scalar of8, Scalar of16, Scalar of32, Scalar of64) {
    switch (type.bits) {
      case 8: return of8;
      case 16: return of16;
      case 32: return of32;
      case 64: return of64;
      default: return Scalar::unknown;
    }
  };
  switch (type.code) {
    case kDLInt: return by_width(Scalar::int8, Scalar::int16, Scalar::int32, Scalar::int64);
    case kDLUInt: return by_width(Scalar::uint8, Scalar::uint16, Scalar::uint32, Scalar::uint64);
    case kDLFloat: return by_width({}, Scalar::half, Scalar::float32, Scalar::float64);
    case kDLBfloat: return by_width({}, Scalar::bfloat16, {}, {});
    default: return Scalar::unknown;
  }
}

/// A tensor's extents, and its sizes in bytes.
struct TensorGeometry {
  explicit TensorGeometry(const DLTensor& tensor) {
    if (tensor.ndim < 0) refuse_tensor(Code::invalid_argument, "rank", tensor.ndim, "");
    const auto rank = static_cast<std::size_t>(tensor.ndim);
    if (rank > kMaxRank)
      refuse_tensor(Code::limit_exceeded, "rank", tensor.ndim, "; the limit is 16");
    if (rank != 0 && tensor.shape == nullptr) {
      refuse_tensor(Code::invalid_argument, "rank", tensor.ndim, ", but its `shape` is null");
    }
    const std::int64_t bits = std::int64_t{tensor.dtype.bits} * tensor.dtype.lanes;
    if (bits == 0 || bits % 8 != 0) {
      refuse_tensor(Code::unsupported, "elements of", bits, " bits, but Ferry moves whole bytes");
    }
    element_size = bits / 8;
    for (std::size_t d = 0; d < rank; ++d) {
      bounds.lo.push_back(0);
      bounds.extents.push_back(tensor.shape[d]);
      strides.push_back(tensor.strides != nullptr
                            ? byte_stride(tensor.strides[d], element_size, tensor.shape[d])
                            : element_size);
    }
    if (tensor.strides != nullptr) return;
    // Row-major. A stride that overflows is refused with the layout, if anything steps by it.
    for (std::size_t d = rank; d-- > 1;) {
      if (__builtin_mul_overflow(strides[d], tensor.shape[d], &strides[d - 1])) {
        strides[d - 1] = INT64_MAX;
      }
    }
  }

  Box bounds;
  std::int64_t element_size = 0;
  Point strides;
};

inline Memory gpu_of(const DLTensor& tensor, const Engine& engine) {
  const MemoryInfo* found = nullptr;
  for (const MemoryInfo& info : engine.memories()) {
    if (info.kind != MemoryKind::device || info.number != tensor.device.device_id) continue;
    // Each vendor counts its own devices, so with two of them only the address tells.
    if (found != nullptr)
      return engine.locate(tensor.data) == info.memory ? info.memory : found->memory;
    found = &info;
  }
  if (found != nullptr) return found->memory;
  refuse_tensor(Code::unsupported, "its data on GPU", tensor.device.device_id,
                ", which the engine does not use");
}

inline Memory memory_of(const DLTensor& tensor, const Engine& engine) {
  switch (tensor.device.device_type) {
    case kDLCPU: return Engine::host();
    case kDLCUDA:
    case kDLROCM: return gpu_of(tensor, engine);
    case kDLCUDAHost:
    case kDLROCMHost:
      for (const MemoryInfo& info : engine.memories()) {
        if (info.kind == MemoryKind::pinned) return info.memory;
      }
      return Engine::host();
    case kDLCUDAManaged: return engine.locate(tensor.data);
    default:
      refuse_tensor(Code::unsupported, "the device type", tensor.device.device_type,
                    ", but Ferry reaches only host, CUDA and ROCm memory");
  }
}

inline Base base_of(const DLTensor& tensor, const Engine& engine, Access access) {
  if (tensor.byte_offset > static_cast<std::uint64_t>(kMaxBytes)) {
    throw Error(Code::limit_exceeded, "the tensor has a `byte_offset` of " +
                                          std::to_string(tensor.byte_offset) +
                                          "; the limit is 2^60");
  }
  // A transfer refuses null data unless it is empty, so the offset must not hide that.
  auto* data = static_cast<std::byte*>(tensor.data);
  return {.address = data != nullptr ? data + tensor.byte_offset : nullptr,
          .memory = memory_of(tensor, engine),
          .writable = access == Access::read_write};
}

}  // namespace detail

/// A view of a tensor's elements, with its dimensions, in the memory of `engine` that holds them.
/// Throws `Error` for a device that the engine does not use, or elements that are not whole bytes.
inline View view(const DLTensor& tensor, const Engine& engine, Access access = Access::read_write) {
  const detail::TensorGeometry array(tensor);
  return {detail::base_of(tensor, engine, access), array.bounds, array.element_size, array.strides,
          detail::scalar_of(tensor.dtype)};
}

/// Takes over a `DLManagedTensor` or a `DLManagedTensorVersioned`, as a buffer with the tensor's
/// layout. Some thread calls its deleter once the buffer and its transfers are gone. If this throws
/// `Error`, as `view` does, the tensor stays the caller's.
template <detail::ManagedTensor Managed>
Buffer adopt(Managed* managed, const Engine& engine) {
  if (managed == nullptr) throw Error(Code::invalid_argument, "the tensor is null");
  Access access = Access::read_write;
  if constexpr (requires { managed->version.major; }) {
    constexpr std::uint64_t kReadOnlyFlag = 1;
    constexpr std::uint64_t kPaddedFlag = 4;
    if (managed->version.major != 1) {
      detail::refuse_tensor(Code::unsupported, "the major version", managed->version.major,
                            ", but Ferry knows only 1");
    }
    if (const int bits = managed->dl_tensor.dtype.bits;
        (managed->flags & kPaddedFlag) != 0 && bits % 8 != 0) {
      detail::refuse_tensor(Code::unsupported, "padded values of", bits, " bits");
    }
    if ((managed->flags & kReadOnlyFlag) != 0) access = Access::read;
  }

  struct Owner {
    ~Owner() {
      if (taken != nullptr && taken->deleter != nullptr) taken->deleter(taken);
    }
    Managed* taken = nullptr;
  };
  const DLTensor& tensor = managed->dl_tensor;
  const detail::TensorGeometry array(tensor);
  auto owner = std::make_shared<Owner>();
  Managed*& taken = owner->taken;
  Buffer buffer =
      Buffer::adopt(std::move(owner), detail::base_of(tensor, engine, access), array.bounds,
                    array.element_size, array.strides, detail::scalar_of(tensor.dtype));
  taken = managed;
  return buffer;
}

}  // namespace ferry
