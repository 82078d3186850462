#pragma once

// The transfers that HIP's 2-D and 3-D calls on linear memory would make, from the same arguments:
//
//   engine.submit(device::memcpy_3d(engine, parameters));
//
// Each throws `Error` where HIP would give an error, and for a texture array. An extent of 0 gives
// an empty transfer, whatever the pointers. See docs/from-hip.md.

#include <cstddef>
#include <string>

#include "ferry/device/hip.h"
#include "ferry/device/pitched.h"

#ifdef FERRY_HIP_ON_CUDA
#include <cuda.h>

using hip_Memcpy2D = CUDA_MEMCPY2D;  // NOLINT(readability-identifier-naming): HIP's name
#define hipMemoryTypeArray CU_MEMORYTYPE_ARRAY
#define hipMemoryTypeDevice CU_MEMORYTYPE_DEVICE
#define hipMemoryTypeHost CU_MEMORYTYPE_HOST
#define hipMemoryTypeUnified CU_MEMORYTYPE_UNIFIED
#endif

namespace ferry::device {
namespace detail {

inline constexpr PitchedSide kSource{.name = "the source", .side = &Memories::from};
inline constexpr PitchedSide kDestination{.name = "the destination", .side = &Memories::to};

[[noreturn]] inline void refuse_array(const PitchedSide& side) {
  side.refuse(
      " is a texture array, whose layout only the driver knows: copy it with HIP's own call", {},
      Code::unsupported);
}

inline PitchedSide pitched(PitchedSide side, const hipPitchedPtr& pointer, const hipPos& corner,
                           bool on_device) {
  side.pointer = pointer.ptr;
  side.pitch = pointer.pitch;
  side.rows = pointer.ysize;
  side.corner = corner;
  side.on_device = on_device;
  return side;
}

/// A side of a `hip_Memcpy2D`, where a pitch of 0 stands for the width.
template <class Type, class DevicePointer>
PitchedSide typed(const PitchedSide& side, Type type, const void* on_host, DevicePointer on_device,
                  std::size_t pitch, const hipPos& corner, std::size_t width) {
  if (type == hipMemoryTypeArray) refuse_array(side);
  if (type != hipMemoryTypeHost && type != hipMemoryTypeDevice && type != hipMemoryTypeUnified) {
    side.refuse("'s memory type, {}, is none of host, device and unified",
                {static_cast<std::size_t>(type)});
  }
  void* pointer =
      type == hipMemoryTypeHost ? const_cast<void*>(on_host) : reinterpret_cast<void*>(on_device);
  return pitched(side, {pointer, pitch != 0 ? pitch : width, 0, 0}, corner,
                 type == hipMemoryTypeDevice);
}

inline Transfer copy_of(const Locator& where, const PitchedSide& to, const PitchedSide& from,
                        const hipExtent& extent) {
  return {.from = from.view(where, extent), .to = to.view(where, extent)};
}

}  // namespace detail

/// As `hipMemcpy3D`.
inline Transfer memcpy_3d(const Locator& where, const hipMemcpy3DParms& copy) {
  if (copy.srcArray != nullptr) detail::refuse_array(detail::kSource);
  if (copy.dstArray != nullptr) detail::refuse_array(detail::kDestination);
  const bool between_devices = copy.kind == hipMemcpyDeviceToDevice;
  const bool from_device = between_devices || copy.kind == hipMemcpyDeviceToHost;
  const bool to_device = between_devices || copy.kind == hipMemcpyHostToDevice;
  if (!from_device && !to_device && copy.kind != hipMemcpyHostToHost &&
      copy.kind != hipMemcpyDefault) {
    throw Error(Code::invalid_argument,
                "`kind` is " + std::to_string(copy.kind) + ", which is no hipMemcpyKind");
  }
  return detail::copy_of(
      where, detail::pitched(detail::kDestination, copy.dstPtr, copy.dstPos, to_device),
      detail::pitched(detail::kSource, copy.srcPtr, copy.srcPos, from_device), copy.extent);
}

/// As `hipMemcpy2D`.
inline Transfer memcpy_2d(const Locator& where, void* to, std::size_t to_pitch, const void* from,
                          std::size_t from_pitch, std::size_t width, std::size_t height,
                          hipMemcpyKind kind = hipMemcpyDefault) {
  hipMemcpy3DParms copy{};
  copy.srcPtr = {const_cast<void*>(from), from_pitch, width, 0};
  copy.dstPtr = {to, to_pitch, width, 0};
  copy.extent = {width, height, 1};
  copy.kind = kind;
  return memcpy_3d(where, copy);
}

/// As `hipMemcpyParam2D`.
inline Transfer memcpy_2d(const Locator& where, const hip_Memcpy2D& copy) {
  const std::size_t width = copy.WidthInBytes;
  return detail::copy_of(
      where,
      detail::typed(detail::kDestination, copy.dstMemoryType, copy.dstHost, copy.dstDevice,
                    copy.dstPitch, {copy.dstXInBytes, copy.dstY, 0}, width),
      detail::typed(detail::kSource, copy.srcMemoryType, copy.srcHost, copy.srcDevice,
                    copy.srcPitch, {copy.srcXInBytes, copy.srcY, 0}, width),
      {width, copy.Height, 1});
}

/// As `hipMemset3D`: every byte gets the lowest of `value`.
inline Transfer memset_3d(const Locator& where, const hipPitchedPtr& to, int value,
                          const hipExtent& extent) {
  return {.from = constant(static_cast<std::byte>(value)),
          .to = detail::pitched(detail::kDestination, to, {}, true).view(where, extent)};
}

/// As `hipMemset2D`.
inline Transfer memset_2d(const Locator& where, void* to, std::size_t pitch, int value,
                          std::size_t width, std::size_t height) {
  return memset_3d(where, {to, pitch, width, 0}, value, {width, height, 1});
}

}  // namespace ferry::device
