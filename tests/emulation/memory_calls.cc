// The calls that allocate, register, copy and set memory.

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

using Entry = std::pair<const std::byte* const, Allocation>;

const Entry* find(const Machine& m, const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  const auto next = m.allocations.upper_bound(byte);
  if (next == m.allocations.begin()) return nullptr;
  const Entry& entry = *std::prev(next);
  return byte < entry.first + entry.second.size ? &entry : nullptr;
}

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
    if (entry == m.allocations.end()) return hipErrorInvalidValue;
    const Allocation& allocation = entry->second;
    m.drain(lock, allocation.device ? DeviceSet().set(*allocation.device) : DeviceSet().set());
    if (allocation.pages) {
      check_margins(allocation);
    } else if (allocation.on_device != address) {
      munmap(allocation.on_device - page_offset(address), allocation.size + page_offset(address));
    }
    m.allocations.erase(entry);
    return hipSuccess;
  });
}

/// One side of a copy.
struct Span {
  bool valid = true;
  bool pageable = true;
  DeviceSet device{};
};

Span locate(const Machine& m, const void* address, std::size_t size) {
  const Entry* entry = find(m, address);
  if (entry == nullptr) return {};
  const auto& [first, allocation] = *entry;
  return {.valid = static_cast<const std::byte*>(address) + size <= first + allocation.size,
          .pageable = false,
          .device = allocation.device ? DeviceSet().set(*allocation.device) : DeviceSet()};
}

bool agrees(hipMemcpyKind kind, const Span& to, const Span& from) {
  return kind == hipMemcpyDefault || (to.device.any() == (kind != hipMemcpyDeviceToHost) &&
                                      from.device.any() == (kind != hipMemcpyHostToDevice));
}

}  // namespace
}  // namespace ferry::emulation

inline namespace ferry_emulated_hip {

using namespace ferry::emulation;  // NOLINT(google-build-using-namespace)

hipError_t hipMalloc(void** address, std::size_t size) {
  return call([&](Machine& m, Lock&) { return allocate(m, address, size, current_device()); });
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
    if (find(m, first) != nullptr ||
        m.allocations.lower_bound(first) != m.allocations.lower_bound(first + size)) {
      return hipErrorHostMemoryAlreadyRegistered;
    }
    m.use_device();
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
    const Entry* entry = find(m, address);
    if (entry == nullptr) return hipErrorInvalidValue;
    const auto& [first, allocation] = *entry;
    *attributes = {allocation.device ? hipMemoryTypeDevice : hipMemoryTypeHost,
                   allocation.device.value_or(0),
                   allocation.on_device + (static_cast<const std::byte*>(address) - first), 0};
    return hipSuccess;
  });
}

hipError_t hipHostGetDevicePointer(void** on_device, void* on_host, unsigned /*flags*/) {
  hipPointerAttribute_t attributes{};
  const hipError_t error = hipPointerGetAttributes(&attributes, on_host);
  *on_device = attributes.devicePointer;
  return error;
}

hipError_t hipMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                            std::size_t from_pitch, std::size_t width, std::size_t height,
                            hipMemcpyKind kind, hipStream_t stream) {
  return call([&](Machine& m, Lock& lock) {
    if (width == 0 || height == 0) return hipSuccess;
    const auto [least, most] = std::minmax(to_pitch, from_pitch);
    if (width > least || (height > 1 && most > kMaxPitch)) return hipErrorInvalidPitchValue;
    const Span target = locate(m, to, (height - 1) * to_pitch + width);
    const Span source = locate(m, from, (height - 1) * from_pitch + width);
    if (!target.valid || !source.valid || !agrees(kind, target, source)) {
      return hipErrorInvalidValue;
    }
    const auto copy = [=] {
      for (std::size_t row = 0; row < height; ++row) {
        std::memcpy(static_cast<std::byte*>(to) + row * to_pitch,
                    static_cast<const std::byte*>(from) + row * from_pitch, width);
      }
    };
    ++m.counts.copies;
    Stream& queue = m.resolve(stream);
    const hipError_t error =
        m.enqueue(queue, {.reaches = target.device | source.device, .run = copy});
    const bool blocks = error == hipSuccess && (target.pageable || source.pageable);
    return blocks ? m.wait(lock, queue.tail()) : error;
  });
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
  return hipMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) {
  const hipError_t error = hipMemcpyAsync(to, from, size, kind, nullptr);
  return error == hipSuccess ? hipStreamSynchronize(nullptr) : error;
}

hipError_t hipMemsetAsync(void* to, int value, std::size_t size, hipStream_t stream) {
  return call([&](Machine& m, Lock&) {
    if (size == 0) return hipSuccess;
    const Span target = locate(m, to, size);
    if (!target.valid || target.pageable) return hipErrorInvalidValue;
    return m.enqueue(m.resolve(stream),
                     {.reaches = target.device, .run = [=] { std::memset(to, value, size); }});
  });
}

}  // namespace ferry_emulated_hip
