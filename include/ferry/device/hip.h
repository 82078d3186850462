#pragma once

// The HIP API, for AMD's compiler and for NVIDIA's. `FERRY_HIP_ON_CUDA` is defined in the second
// case; define it by hand to call CUDA's runtime from a file that nvcc does not compile.

#include <cstddef>
#include <cstdint>

#if defined(__NVCC__) && !defined(FERRY_HIP_ON_CUDA)
#define FERRY_HIP_ON_CUDA
#endif

#ifdef FERRY_HIP_ON_CUDA
#include <cuda_runtime.h>

using hipDeviceProp_t = cudaDeviceProp;
using hipError_t = cudaError_t;
using hipEvent_t = cudaEvent_t;
using hipExtent = cudaExtent;
using hipIpcMemHandle_t = cudaIpcMemHandle_t;
using hipMemcpy3DParms = cudaMemcpy3DParms;
using hipMemPool_t = cudaMemPool_t;
using hipMemPoolProps = cudaMemPoolProps;
using hipPitchedPtr = cudaPitchedPtr;
using hipPos = cudaPos;
using hipStream_t = cudaStream_t;

#define hipErrorHostMemoryAlreadyRegistered cudaErrorHostMemoryAlreadyRegistered
#define hipErrorInvalidValue cudaErrorInvalidValue
#define hipErrorNotReady cudaErrorNotReady
#define hipErrorOutOfMemory cudaErrorMemoryAllocation
#define hipErrorPeerAccessAlreadyEnabled cudaErrorPeerAccessAlreadyEnabled
#define hipEventDisableTiming cudaEventDisableTiming
#define hipEventReleaseToSystem 0U  // Every event does.
#define hipHostMallocCoherent 0U    // Pinned memory always is.
#define hipHostMallocMapped cudaHostAllocMapped
#define hipHostMallocPortable cudaHostAllocPortable
#define hipHostRegisterMapped cudaHostRegisterMapped
#define hipHostRegisterPortable cudaHostRegisterPortable
#define hipIpcMemLazyEnablePeerAccess cudaIpcMemLazyEnablePeerAccess
#define hipMemAllocationTypePinned cudaMemAllocationTypePinned
#define hipMemLocationTypeDevice cudaMemLocationTypeDevice
#define hipMemPoolAttrReleaseThreshold cudaMemPoolAttrReleaseThreshold
#define hipMemcpyDefault cudaMemcpyDefault
#define hipMemcpyDeviceToDevice cudaMemcpyDeviceToDevice
#define hipMemcpyDeviceToHost cudaMemcpyDeviceToHost
#define hipMemcpyHostToDevice cudaMemcpyHostToDevice
#define hipMemcpyHostToHost cudaMemcpyHostToHost
#define hipMemcpyKind cudaMemcpyKind
#define hipStreamNonBlocking cudaStreamNonBlocking
#define hipSuccess cudaSuccess

#define hipDeviceCanAccessPeer cudaDeviceCanAccessPeer
#define hipDeviceEnablePeerAccess cudaDeviceEnablePeerAccess
#define hipDeviceGetStreamPriorityRange cudaDeviceGetStreamPriorityRange
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventQuery cudaEventQuery
#define hipEventRecord cudaEventRecord
#define hipFree cudaFree
#define hipFreeAsync cudaFreeAsync
#define hipGetDevice cudaGetDevice
#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipHostFree cudaFreeHost
#define hipHostGetDevicePointer cudaHostGetDevicePointer
#define hipHostMalloc cudaHostAlloc
#define hipHostRegister cudaHostRegister
#define hipHostUnregister cudaHostUnregister
#define hipIpcCloseMemHandle cudaIpcCloseMemHandle
#define hipIpcGetMemHandle cudaIpcGetMemHandle
#define hipIpcOpenMemHandle cudaIpcOpenMemHandle
#define hipMalloc cudaMalloc
#define hipMalloc3D cudaMalloc3D
#define hipMallocFromPoolAsync cudaMallocFromPoolAsync
#define hipMemPoolCreate cudaMemPoolCreate
#define hipMemPoolDestroy cudaMemPoolDestroy
#define hipMemPoolSetAttribute cudaMemPoolSetAttribute
#define hipMemcpy cudaMemcpy
#define hipMemcpy2DAsync cudaMemcpy2DAsync
#define hipMemcpy3DAsync cudaMemcpy3DAsync
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemset2DAsync cudaMemset2DAsync
#define hipMemset3DAsync cudaMemset3DAsync
#define hipMemsetAsync cudaMemsetAsync
#define hipSetDevice cudaSetDevice
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamCreateWithPriority cudaStreamCreateWithPriority
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamQuery cudaStreamQuery
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamWaitEvent cudaStreamWaitEvent

#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...) \
  kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__)
#else
#include <hip/hip_runtime.h>
#endif

/// The type of a kernel parameter that is indexed or passed on by reference, so that no thread
/// makes a copy of it: `__global__ void kernel(FERRY_GRID_CONSTANT(Table) table)`.
#if defined(__NVCC__)
#define FERRY_GRID_CONSTANT(...) const __grid_constant__ __VA_ARGS__
#elif !defined(FERRY_GRID_CONSTANT)
#define FERRY_GRID_CONSTANT(...) const __VA_ARGS__
#endif

#if defined(__NVCC__) || defined(__HIP__) || defined(FERRY_HIP_EMULATED)
namespace ferry::device {

/// The launch's dynamic shared memory, aligned to 16 bytes.
template <class T = std::byte>
__device__ __forceinline__ T* dynamic_shared() {
#ifdef FERRY_HIP_EMULATED
  return static_cast<T*>(emulation::dynamic_shared());
#else
  extern __shared__ uint4 ferry_dynamic_shared[];
  return reinterpret_cast<T*>(ferry_dynamic_shared);
#endif
}

// Every lane of a wave that has not returned must make the same call. `T` is a number of 4 or 8
// bytes. A wave has `warpSize` lanes, which need not be a constant.

#ifdef __NVCC__
#define FERRY_WAVE_CALL(name, ...) name##_sync(~0U, __VA_ARGS__)
#else
#define FERRY_WAVE_CALL(name, ...) name(__VA_ARGS__)
#endif

/// The value of the lane `delta` above, or the caller's own if there is none.
template <class T>
__device__ __forceinline__ T wave_shuffle_down(T value, unsigned delta) {
  return FERRY_WAVE_CALL(__shfl_down, value, delta);
}
template <class T>
__device__ __forceinline__ T wave_shuffle_xor(T value, int mask) {
  return FERRY_WAVE_CALL(__shfl_xor, value, mask);
}
/// A bit for each lane whose predicate holds.
__device__ __forceinline__ std::uint64_t wave_ballot(bool predicate) {
  return FERRY_WAVE_CALL(__ballot, predicate);
}

#undef FERRY_WAVE_CALL

}  // namespace ferry::device
#endif
