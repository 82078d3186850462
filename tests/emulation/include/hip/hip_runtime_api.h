#pragma once

// NOLINTBEGIN(readability-identifier-naming): HIP chose these names.

#include <cstddef>
#include <cstdint>

namespace ferry::emulation {
struct Stream;
struct Event;
struct Pool;
struct Array;
}  // namespace ferry::emulation

using hipStream_t = ferry::emulation::Stream*;
using hipEvent_t = ferry::emulation::Event*;
using hipArray_t = ferry::emulation::Array*;
using hipDeviceptr_t = void*;
using hipMemPool_t = ferry::emulation::Pool*;

enum hipError_t {
  hipSuccess,
  hipErrorInvalidValue,
  hipErrorOutOfMemory,
  hipErrorInvalidConfiguration,
  hipErrorInvalidPitchValue,
  hipErrorNoDevice,
  hipErrorInvalidDevice,
  hipErrorInvalidHandle,
  hipErrorNotReady,
  hipErrorPeerAccessAlreadyEnabled,
  hipErrorHostMemoryAlreadyRegistered,
  hipErrorLaunchFailure,
  hipErrorUnknown,
};

enum hipMemcpyKind : int {
  hipMemcpyHostToHost,
  hipMemcpyHostToDevice,
  hipMemcpyDeviceToHost,
  hipMemcpyDeviceToDevice,
  hipMemcpyDefault,
};

enum hipMemoryType : int {
  hipMemoryTypeHost,
  hipMemoryTypeDevice,
  hipMemoryTypeArray,
  hipMemoryTypeUnified
};
enum hipMemAllocationType { hipMemAllocationTypePinned = 1 };
enum hipMemLocationType { hipMemLocationTypeDevice = 1 };
enum hipStreamCaptureStatus { hipStreamCaptureStatusNone };
enum hipMemPoolAttr { hipMemPoolAttrReleaseThreshold };

inline constexpr unsigned hipStreamNonBlocking = 1;
inline constexpr unsigned hipStreamWaitValueGte = 0;
inline constexpr unsigned hipMallocSignalMemory = 2;
inline constexpr unsigned hipEventDisableTiming = 2;
inline constexpr unsigned hipEventReleaseToSystem = 4;
inline constexpr unsigned hipIpcMemLazyEnablePeerAccess = 1;
inline constexpr unsigned hipHostMallocPortable = 1;
inline constexpr unsigned hipHostMallocMapped = 2;
inline constexpr unsigned hipHostMallocCoherent = 4;
inline constexpr unsigned hipHostRegisterPortable = 1;
inline constexpr unsigned hipHostRegisterMapped = 2;

struct hipDeviceProp_t {
  char name[256];
  std::size_t totalGlobalMem;
  std::size_t sharedMemPerBlock;
  std::size_t memPitch;
  int warpSize;
  int multiProcessorCount;
  int l2CacheSize;
  int pciDomainID;
  int pciBusID;
  int pciDeviceID;
};

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void* devicePointer;
  int isManaged;
};

struct hipMemPoolProps {
  hipMemAllocationType allocType;
  struct {
    hipMemLocationType type;
    int id;
  } location;
};

struct hipUUID {
  char bytes[16];
};

struct hipIpcMemHandle_t {
  char reserved[64];
};

struct hipPitchedPtr {
  void* ptr;
  std::size_t pitch, xsize, ysize;
};

struct hipExtent {
  std::size_t width, height, depth;
};

struct hipPos {
  std::size_t x, y, z;
};

struct hipMemcpy3DParms {
  hipArray_t srcArray;
  hipPos srcPos;
  hipPitchedPtr srcPtr;
  hipArray_t dstArray;
  hipPos dstPos;
  hipPitchedPtr dstPtr;
  hipExtent extent;
  hipMemcpyKind kind;
};

struct hip_Memcpy2D {
  std::size_t srcXInBytes, srcY, srcPitch, dstXInBytes, dstY, dstPitch, WidthInBytes, Height;
  hipMemoryType srcMemoryType, dstMemoryType;
  const void* srcHost;
  void* dstHost;
  hipDeviceptr_t srcDevice, dstDevice;
  hipArray_t srcArray, dstArray;
};

#pragma GCC visibility push(default)
// The namespace keeps these symbols apart from those of a real HIP runtime in the same process.
inline namespace ferry_emulated_hip {

const char* hipGetErrorString(hipError_t error);
hipError_t hipGetLastError();

hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipDeviceGetUuid(hipUUID* uuid, int device);
hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer);
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags);
hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest);
hipError_t hipDeviceSynchronize();

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* capture);
hipError_t hipStreamQuery(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
hipError_t hipStreamWaitValue64(hipStream_t stream, void* address, std::uint64_t value,
                                unsigned flags, std::uint64_t mask);
hipError_t hipStreamWriteValue64(hipStream_t stream, void* address, std::uint64_t value,
                                 unsigned flags);

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventQuery(hipEvent_t event);

hipError_t hipMalloc(void** address, std::size_t size);
hipError_t hipMalloc3D(hipPitchedPtr* pointer, hipExtent extent);
hipError_t hipExtMallocWithFlags(void** address, std::size_t size, unsigned flags);
hipError_t hipFree(void* address);
hipError_t hipHostMalloc(void** address, std::size_t size, unsigned flags);
hipError_t hipHostFree(void* address);
hipError_t hipHostRegister(void* address, std::size_t size, unsigned flags);
hipError_t hipHostUnregister(void* address);
hipError_t hipHostGetDevicePointer(void** on_device, void* on_host, unsigned flags);
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address);
hipError_t hipMemGetAddressRange(hipDeviceptr_t* begin, std::size_t* size, hipDeviceptr_t address);

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* address);
hipError_t hipIpcOpenMemHandle(void** address, hipIpcMemHandle_t handle, unsigned flags);
hipError_t hipIpcCloseMemHandle(void* address);

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps* properties);
hipError_t hipMemPoolDestroy(hipMemPool_t pool);
hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr attribute, void* value);
hipError_t hipMallocFromPoolAsync(void** address, std::size_t size, hipMemPool_t pool,
                                  hipStream_t stream);
hipError_t hipFreeAsync(void* address, hipStream_t stream);

hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind,
                          hipStream_t stream);
hipError_t hipMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                            std::size_t from_pitch, std::size_t width, std::size_t height,
                            hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* copy, hipStream_t stream);
hipError_t hipMemsetAsync(void* to, int value, std::size_t size, hipStream_t stream);
hipError_t hipMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width,
                            std::size_t height, hipStream_t stream);
hipError_t hipMemset3DAsync(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream);

}  // namespace ferry_emulated_hip
#pragma GCC visibility pop

// NOLINTEND(readability-identifier-naming)
