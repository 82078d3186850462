#include "channels/hip/vendor.h"

#include <bit>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>

#include "ferry/streams.h"

#ifdef FERRY_HIP_ON_CUDA
#include <cuda.h>
#include <dlfcn.h>
#endif

namespace ferry::hip {
namespace {

/// `heeded` is false if the driver is known to have started without them.
void check_settings(std::span<const DriverSetting> settings, bool heeded) {
  std::string wanted;
  for (const auto& [name, value] : settings) {
    const char* actual = std::getenv(name);
    heeded = heeded && actual != nullptr && std::string_view(actual) == value;
    wanted += std::string(" ") + name + '=' + value;
  }
  if (heeded) return;
  throw Error(Code::unsupported,
              "holding a stream could deadlock as the driver is set up: call "
              "ferry::device::allow_holds at the start of main, or run with" +
                  wanted);
}

}  // namespace

#ifdef FERRY_HIP_ON_CUDA
namespace {

/// CUDA's runtime gives a thread's device a context as soon as it is selected or asked anything,
/// even a device 0 that nobody chose. The driver's own calls do not.
struct DriverCalls {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
    if (symbol == nullptr) throw Error(Code::unsupported, std::string("CUDA lacks ") + name);
    return reinterpret_cast<Function*>(symbol);
  }

  decltype(cuCtxGetCurrent)* get_context = find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(cuCtxSetCurrent)* set_context = find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  decltype(cuPointerGetAttributes)* get_attributes =
      find<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes");
  decltype(cuStreamWriteValue64)* write_value =
      find<decltype(cuStreamWriteValue64)>("cuStreamWriteValue64_v2");
  decltype(cuStreamWaitValue64)* wait_value =
      find<decltype(cuStreamWaitValue64)>("cuStreamWaitValue64_v2");
  decltype(cuModuleGetLoadingMode)* get_loading_mode =
      find<decltype(cuModuleGetLoadingMode)>("cuModuleGetLoadingMode");
};

const DriverCalls& driver_calls() {
  static const DriverCalls calls;
  return calls;
}

void check_driver(CUresult result, const char* what) {
  if (result == CUDA_SUCCESS) return;
  throw Error(Code::device_error,
              std::string("CUDA could not ") + what + ": error " + std::to_string(result));
}

bool shares_host_addresses(int device) {
  int same = 0;
  if (cudaDeviceGetAttribute(&same, cudaDevAttrCanUseHostPointerForRegisteredMem, device) !=
      cudaSuccess) {
    forget_error();
  }
  return same != 0;
}

}  // namespace

DeviceScope::DeviceScope(int device) {
  CUcontext context = nullptr;
  driver_calls().get_context(&context);
  previous_ = context;
  check(hipSetDevice(device), "select the device");
}

DeviceScope::~DeviceScope() { driver_calls().set_context(static_cast<CUcontext>(previous_)); }

Uuid uuid_of(int /*device*/, const hipDeviceProp_t& properties) {
  return std::bit_cast<Uuid>(properties.uuid);
}

Whereabouts whereabouts(const void* address) {
  unsigned type = 0;
  unsigned managed = 0;
  CUdeviceptr on_device = 0;
  Whereabouts place;
  // Finding the allocation is most of a query's cost, so one asks for everything.
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void*, names.size()> values{&type,        &managed,    &place.device,
                                         &place.begin, &place.size, &on_device};
  const auto bits = reinterpret_cast<CUdeviceptr>(address);
  const auto ask = [&](unsigned count) {
    return driver_calls().get_attributes(count, names.data(), values.data(), bits);
  };
  CUresult result = ask(names.size());
  // The last alone depends on the current context. Without one it is 0, or may fail.
  if (result != CUDA_SUCCESS) {
    on_device = 0;
    result = ask(names.size() - 1);
  }
  if (result == CUDA_ERROR_INVALID_VALUE) return {};
  check_driver(result, "locate an address");
  if (type == 0) return {};
  if (bits - place.begin >= place.size) place.size = 0;
  place.kind = managed != 0                   ? Whereabouts::Kind::managed
               : type == CU_MEMORYTYPE_DEVICE ? Whereabouts::Kind::device
                                              : Whereabouts::Kind::pinned;
  if (place.kind != Whereabouts::Kind::pinned) return place;
  place.aliased = on_device != 0 ? on_device != bits : !shares_host_addresses(place.device);
  return place;
}

bool can_raise_flags(const hipDeviceProp_t& /*properties*/) { return true; }

bool write_after(hipStream_t stream, std::uint64_t* flag, std::uint64_t value) {
  return driver_calls().write_value(stream, reinterpret_cast<CUdeviceptr>(flag), value,
                                    CU_STREAM_WRITE_VALUE_DEFAULT) == CUDA_SUCCESS;
}

void wait_until_at_least(hipStream_t stream, std::uint64_t* word, std::uint64_t value) {
  check_driver(driver_calls().wait_value(stream, reinterpret_cast<CUdeviceptr>(word), value,
                                         CU_STREAM_WAIT_VALUE_GEQ),
               "hold the caller's stream");
}

void check_hold_settings() {
  CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
  driver_calls().get_loading_mode(&mode);
  check_settings(kCudaHoldSettings, mode == CU_MODULE_EAGER_LOADING);
}

bool is_capturing(hipStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &capture), "ask about the caller's stream");
  return capture != cudaStreamCaptureStatusNone;
}

GateWord allocate_gate() {
  return GateWord(static_cast<std::uint64_t*>(allocate_pinned(sizeof(std::uint64_t))));
}
#else
DeviceScope::DeviceScope(int device) {
  check(hipGetDevice(&previous_), "find the current device");
  check(hipSetDevice(device), "select the device");
}

DeviceScope::~DeviceScope() {
  if (hipSetDevice(previous_) != hipSuccess) forget_error();
}

Uuid uuid_of(int device, const hipDeviceProp_t& /*properties*/) {
  hipUUID uuid{};
  if (hipDeviceGetUuid(&uuid, device) != hipSuccess) forget_error();
  return std::bit_cast<Uuid>(uuid);
}

Whereabouts whereabouts(const void* address) {
  hipPointerAttribute_t attributes{};
  const hipError_t result = hipPointerGetAttributes(&attributes, address);
  if (result == hipErrorInvalidValue) {  // Before ROCm 6, this is the answer for pageable memory.
    forget_error();
    return {};
  }
  check(result, "locate an address");
#if defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR < 6
  const hipMemoryType type = attributes.memoryType;
#else
  const hipMemoryType type = attributes.type;
#endif
  Whereabouts place{.kind = attributes.isManaged != 0     ? Whereabouts::Kind::managed
                            : type == hipMemoryTypeDevice ? Whereabouts::Kind::device
                            : type == hipMemoryTypeHost   ? Whereabouts::Kind::pinned
                                                          : Whereabouts::Kind::pageable,
                    .device = attributes.device};
  if (place.kind == Whereabouts::Kind::pageable) return {};
  place.aliased = place.kind == Whereabouts::Kind::pinned && attributes.devicePointer != address;
  void* begin = nullptr;
  check(hipMemGetAddressRange(&begin, &place.size, const_cast<void*>(address)),
        "find the bounds of an allocation");
  place.begin = bits_of(begin);
  if (bits_of(address) - place.begin >= place.size) place.size = 0;
  return place;
}

bool can_raise_flags([[maybe_unused]] const hipDeviceProp_t& properties) {
#ifdef FERRY_HIP_EMULATED
  return properties.warpSize == 32;  // So that tests cover both ways.
#else
  // AMD's device memory, and some pinned memory, is promised to be coherent only between kernels.
  return false;
#endif
}

bool write_after(hipStream_t stream, std::uint64_t* flag, std::uint64_t value) {
  if (hipStreamWriteValue64(stream, flag, value, 0) == hipSuccess) return true;
  forget_error();
  return false;
}

void wait_until_at_least(hipStream_t stream, std::uint64_t* word, std::uint64_t value) {
  check(hipStreamWaitValue64(stream, word, value, hipStreamWaitValueGte, ~std::uint64_t{0}),
        "hold the caller's stream");
}

void check_hold_settings() { check_settings(kAmdHoldSettings, true); }

bool is_capturing(hipStream_t stream) {
  hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
  check(hipStreamIsCapturing(stream, &capture), "ask about the caller's stream");
  return capture != hipStreamCaptureStatusNone;
}

GateWord allocate_gate() {
  void* word = nullptr;
  check(hipExtMallocWithFlags(&word, sizeof(std::uint64_t), hipMallocSignalMemory),
        "allocate a signal");
  return GateWord(static_cast<std::uint64_t*>(word));
}
#endif

}  // namespace ferry::hip
