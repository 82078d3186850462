#include "channels/hip/vendor.h"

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

}  // namespace

DeviceScope::DeviceScope(int device) {
  CUcontext context = nullptr;
  driver_calls().get_context(&context);
  previous_ = context;
  check(hipSetDevice(device), "select the device");
}

DeviceScope::~DeviceScope() { driver_calls().set_context(static_cast<CUcontext>(previous_)); }

std::optional<Whereabouts> whereabouts(const void* address) {
  unsigned type = 0;
  unsigned managed = 0;
  int device = 0;
  CUdeviceptr on_device = 0;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void*, names.size()> values{&type, &managed, &device, &on_device};
  const auto bits = reinterpret_cast<CUdeviceptr>(address);
  const CUresult result =
      driver_calls().get_attributes(names.size(), names.data(), values.data(), bits);
  if (result != CUDA_SUCCESS || type == 0 || managed != 0) return {};
  if (type == CU_MEMORYTYPE_DEVICE) return Whereabouts{.device = device};
  if (on_device != 0) return Whereabouts{.pinned = true, .aliased = on_device != bits};
  // With no context current, the driver gives no address.
  int same = 0;
  if (cudaDeviceGetAttribute(&same, cudaDevAttrCanUseHostPointerForRegisteredMem, device) !=
      cudaSuccess) {
    forget_error();
  }
  return Whereabouts{.pinned = true, .aliased = same == 0};
}

bool write_after(hipStream_t stream, std::uint64_t* flag, std::uint64_t value) {
  return driver_calls().write_value(stream, reinterpret_cast<CUdeviceptr>(flag), value,
                                    CU_STREAM_WRITE_VALUE_DEFAULT) == CUDA_SUCCESS;
}

void wait_until_at_least(hipStream_t stream, std::uint64_t* word, std::uint64_t value) {
  const CUresult result = driver_calls().wait_value(stream, reinterpret_cast<CUdeviceptr>(word),
                                                    value, CU_STREAM_WAIT_VALUE_GEQ);
  if (result == CUDA_SUCCESS) return;
  throw Error(Code::device_error,
              "CUDA could not hold the caller's stream: error " + std::to_string(result));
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

DeviceScope::~DeviceScope() { static_cast<void>(hipSetDevice(previous_)); }

std::optional<Whereabouts> whereabouts(const void* address) {
  hipPointerAttribute_t attributes{};
  if (hipPointerGetAttributes(&attributes, address) != hipSuccess) {
    forget_error();
    return {};
  }
#if defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR < 6
  const hipMemoryType type = attributes.memoryType;
#else
  const hipMemoryType type = attributes.type;
#endif
  if (attributes.isManaged != 0) return {};
  if (type == hipMemoryTypeDevice) return Whereabouts{.device = attributes.device};
  if (type != hipMemoryTypeHost) return {};
  return Whereabouts{.pinned = true, .aliased = attributes.devicePointer != address};
}

// NOLINTNEXTLINE(readability-non-const-parameter): the stream writes it
bool write_after([[maybe_unused]] hipStream_t stream, [[maybe_unused]] std::uint64_t* flag,
                 [[maybe_unused]] std::uint64_t value) {
#ifdef FERRY_HIP_EMULATED
  if (hipStreamWriteValue64(stream, flag, value, 0) == hipSuccess) return true;
  forget_error();
#endif
  // AMD has the call too, but as a beta that promises nothing about the visibility of earlier work.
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

Error error_of(hipError_t result, const char* what) {
  return {result == hipErrorOutOfMemory ? Code::out_of_memory : Code::device_error,
          std::string("HIP could not ") + what + ": " + hipGetErrorString(result)};
}

hipError_t finish_stream(hipStream_t stream) {
  if (hipStreamSynchronize(stream) != hipSuccess) forget_error();
  return hipStreamDestroy(stream);
}

OwnedStream make_stream(bool urgent) {
  int least = 0;
  int greatest = 0;
  if (urgent) check(hipDeviceGetStreamPriorityRange(&least, &greatest), "list stream priorities");
  hipStream_t stream = nullptr;
  check(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest), "create a stream");
  return OwnedStream(stream);
}

OwnedEvent make_event() {
  hipEvent_t event = nullptr;
  check(hipEventCreateWithFlags(&event, hipEventDisableTiming), "create an event");
  return OwnedEvent(event);
}

void* allocate_on_device(std::size_t size) {
  // Atomics on 1- and 2-byte values swap the whole 32-bit word that holds them.
  constexpr std::size_t kWord = 4;
  void* address = nullptr;
  check(hipMalloc(&address, (size + kWord - 1) / kWord * kWord),
        ("allocate " + std::to_string(size) + " bytes of device memory").c_str());
  return address;
}

void* allocate_pinned(std::size_t size) {
  constexpr unsigned kFlags = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
  void* address = nullptr;
  check(hipHostMalloc(&address, size, kFlags),
        ("allocate " + std::to_string(size) + " bytes of pinned memory").c_str());
  return address;
}

void StreamStock::add(bool urgent, std::size_t count) {
  const std::lock_guard lock(mutex_);
  for (; count > 0; --count) by_urgency_[urgent ? 1 : 0].push_back(make_stream(urgent));
}

OwnedStream StreamStock::take(bool urgent) {
  const std::lock_guard lock(mutex_);
  std::vector<OwnedStream>& spare = by_urgency_[urgent ? 1 : 0];
  if (spare.empty()) return make_stream(urgent);
  OwnedStream stream = std::move(spare.back());
  spare.pop_back();
  return stream;
}

void StreamStock::clear() {
  const std::lock_guard lock(mutex_);
  by_urgency_ = {};
}

}  // namespace ferry::hip
