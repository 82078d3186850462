// The calls that allocate, register and locate memory.

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "tests/emulation/grid.h"
#include "tests/emulation/machine.h"

namespace ferry::emulation {
namespace {

constexpr std::size_t kAlignment = 256;
/// Poisoning more would commit the pages of large pools that tests hardly touch.
constexpr std::ptrdiff_t kPoisonedBytes = 256 << 10;

hipError_t allocate(Machine& m, void** address, std::size_t size, std::optional<int> device) {
  if (m.use_device().crashed) return hipErrorLaunchFailure;
  if (size > kDeviceBytes) return hipErrorOutOfMemory;
  *address = nullptr;
  if (size == 0) return hipSuccess;
  auto pages = std::make_unique<GuardedPages>(size);
  std::byte* first = pages->last(size, kAlignment);
  std::memset(pages->begin(), kPoison, std::min(pages->end() - pages->begin(), kPoisonedBytes));
  std::memset(first + size, kPoison, pages->end() - first - size);
  if (device) pages->set_accessible(m.mapped[*device]);
  m.allocations[first] = {size, device, std::move(pages), first};
  *address = first;
  return hipSuccess;
}

/// Catches stray writes that alignment keeps from hitting a guard page.
void check_margins(const Allocation& allocation) {
  const auto poisoned = [](std::byte value) { return value == std::byte{kPoison}; };
  allocation.pages->set_accessible(true);
  if (!std::all_of(allocation.pages->begin(), allocation.on_device, poisoned) ||
      !std::all_of(allocation.on_device + allocation.size, allocation.pages->end(), poisoned)) {
    die("bytes next to an allocation were written");
  }
}

std::size_t page_offset(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % GuardedPages::page();
}

hipError_t release(void* address) {
  return sound_call([&](Machine& m, Lock& lock) {
    if (address == nullptr) return hipSuccess;
    const auto entry = m.allocations.find(static_cast<std::byte*>(address));
    if (entry == m.allocations.end() || entry->second.opener) return hipErrorInvalidValue;
    const Allocation& allocation = entry->second;
    m.drain(lock, allocation.device ? DeviceSet().set(*allocation.device) : DeviceSet().set());
    if (allocation.pages) {
      check_margins(allocation);
      if (allocation.file >= 0) close(allocation.file);
    } else if (allocation.on_device != address) {
      munmap(allocation.on_device - page_offset(address), allocation.size + page_offset(address));
    }
    m.allocations.erase(entry);
    return hipSuccess;
  });
}

}  // namespace
}  // namespace ferry::emulation

inline namespace ferry_emulated_hip {

using namespace ferry::emulation;  // NOLINT(google-build-using-namespace)

hipError_t hipMalloc(void** address, std::size_t size) {
  return call([&](Machine& m, Lock&) { return allocate(m, address, size, current_device()); });
}

hipError_t hipMalloc3D(hipPitchedPtr* pointer, hipExtent extent) {
  const auto pitch = static_cast<std::size_t>(
      ferry::detail::round_up(static_cast<std::int64_t>(extent.width), kAlignment));
  *pointer = {nullptr, pitch, extent.width, extent.height};
  return hipMalloc(&pointer->ptr, pitch * extent.height * extent.depth);
}

hipError_t hipHostMalloc(void** address, std::size_t size, unsigned /*flags*/) {
  return call([&](Machine& m, Lock&) { return allocate(m, address, size, std::nullopt); });
}

hipError_t hipExtMallocWithFlags(void** address, std::size_t size, unsigned flags) {
  if (flags != hipMallocSignalMemory || size != sizeof(std::uint64_t)) {
    return remember(hipErrorInvalidValue);
  }
  return hipHostMalloc(address, size, 0);
}

hipError_t hipFree(void* address) { return release(address); }
hipError_t hipHostFree(void* address) { return release(address); }
hipError_t hipHostUnregister(void* address) { return release(address); }

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps* properties) {
  return call([&](Machine& m, Lock&) {
    *pool = new Pool{properties->location.id};
    ++m.resources.pools;
    return hipSuccess;
  });
}

hipError_t hipMemPoolDestroy(hipMemPool_t pool) {
  return sound_call([&](Machine& m, Lock&) {
    delete pool;
    --m.resources.pools;
    return hipSuccess;
  });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t /*pool*/, hipMemPoolAttr /*attribute*/,
                                  void* /*value*/) {
  return call([](Machine&, Lock&) { return hipSuccess; });
}

hipError_t hipMallocFromPoolAsync(void** address, std::size_t size, hipMemPool_t pool,
                                  hipStream_t /*stream*/) {
  return call([&](Machine& m, Lock&) { return allocate(m, address, size, pool->device); });
}

hipError_t hipFreeAsync(void* address, hipStream_t stream) {
  return sound_call([&](Machine& m, Lock&) {
    const auto entry = m.allocations.find(static_cast<std::byte*>(address));
    if (entry == m.allocations.end()) return hipErrorInvalidValue;
    return m.enqueue(m.resolve(stream), {.clean_up = [&m, entry] {
                       check_margins(entry->second);
                       m.allocations.erase(entry);
                     }});
  });
}

hipError_t hipHostRegister(void* address, std::size_t size, unsigned /*flags*/) {
  return call([&](Machine& m, Lock&) {
    auto* first = static_cast<std::byte*>(address);
    if (first == nullptr || size == 0) return hipErrorInvalidValue;
    if (m.find(first) != nullptr ||
        m.allocations.lower_bound(first) != m.allocations.lower_bound(first + size)) {
      return hipErrorHostMemoryAlreadyRegistered;
    }
    if (m.use_device().crashed) return hipErrorLaunchFailure;
    // A shared mapping can be mapped again, which gives it another address on the device.
    const std::size_t offset = page_offset(first);
    void* alias = mremap(first - offset, 0, size + offset, MREMAP_MAYMOVE);
    m.allocations[first] = {
        .size = size,
        .on_device = alias == MAP_FAILED ? first : static_cast<std::byte*>(alias) + offset};
    return hipSuccess;
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* address) {
  return call([&](Machine& m, Lock&) {
    const auto* entry = m.find(address);
    if (entry == nullptr) return hipErrorInvalidValue;
    const auto& [first, allocation] = *entry;
    *attributes = {allocation.device ? hipMemoryTypeDevice : hipMemoryTypeHost,
                   allocation.device.value_or(0),
                   allocation.on_device + (static_cast<const std::byte*>(address) - first), 0};
    return hipSuccess;
  });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* begin, std::size_t* size, hipDeviceptr_t address) {
  return call([&](Machine& m, Lock&) {
    const auto* entry = m.find(address);
    if (entry == nullptr) return hipErrorInvalidValue;
    *begin = const_cast<std::byte*>(entry->first);
    *size = entry->second.size;
    return hipSuccess;
  });
}

hipError_t hipHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
  hipPointerAttribute_t attributes{};
  const hipError_t error = hipPointerGetAttributes(&attributes, on_host);
  *on_device = attributes.devicePointer;
  return error;
}

}  // namespace ferry_emulated_hip
