#include "tests/heap/heap.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace ferry::test {
namespace {

constexpr std::int64_t kNever = INT64_MAX;

struct Heap {
  std::atomic<std::int64_t> allocations = 0;
  std::atomic<std::int64_t> blocks = 0;
  std::atomic<std::int64_t> bytes = 0;
  std::atomic<std::int64_t> peak_bytes = 0;
  std::atomic<std::int64_t> first_refused = kNever;
  std::atomic<std::int64_t> last_refused = kNever;
  std::atomic<std::int64_t> most_bytes = kNever;
  std::atomic<bool (*)()> spared = nullptr;
};

constinit Heap heap;

std::int64_t size_of(void* block) { return static_cast<std::int64_t>(malloc_usable_size(block)); }

void* try_take(std::size_t size, std::align_val_t alignment) noexcept {
  if (const auto spared = heap.spared.load(); spared == nullptr || !spared()) {
    const std::int64_t number = heap.allocations++;
    if (number >= heap.first_refused && number <= heap.last_refused) return nullptr;
  }
  const std::int64_t room = heap.most_bytes - heap.bytes;
  if (room < 0 || size > static_cast<std::size_t>(room)) return nullptr;
  void* block = nullptr;
  const std::size_t multiple = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  if (posix_memalign(&block, multiple, std::max<std::size_t>(size, 1)) != 0) return nullptr;
  ++heap.blocks;
  const std::int64_t now = heap.bytes += size_of(block);
  for (std::int64_t peak = heap.peak_bytes; peak < now;) {
    heap.peak_bytes.compare_exchange_weak(peak, now);
  }
  return block;
}

void* take(std::size_t size, std::align_val_t alignment) {
  void* block = try_take(size, alignment);
  return block != nullptr ? block : throw std::bad_alloc();
}

void give_back(void* block) noexcept {
  if (block == nullptr) return;
  --heap.blocks;
  heap.bytes -= size_of(block);
  std::free(block);
}

}  // namespace

HeapUse heap_use() { return {heap.allocations, heap.blocks, heap.bytes, heap.peak_bytes}; }
void reset_heap_peak() { heap.peak_bytes = heap.bytes.load(); }

Shortage::Shortage(std::int64_t granted, Kind kind, bool (*spared)()) {
  heap.spared = spared;
  const std::int64_t first = heap.allocations + granted;
  heap.last_refused = kind == Kind::once ? first : kNever;
  heap.first_refused = first;
}
Shortage::~Shortage() {
  heap.first_refused = kNever;
  heap.spared = nullptr;
}
bool Shortage::struck() const { return heap.allocations > heap.first_refused; }

HeapCap::HeapCap(std::int64_t bytes) { heap.most_bytes = heap.bytes + bytes; }
HeapCap::~HeapCap() { heap.most_bytes = kNever; }

}  // namespace ferry::test

// Every form is replaced, since a sanitizer brings its own of each.
using ferry::test::give_back;
using ferry::test::take;
using ferry::test::try_take;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

constexpr align_val_t kUsual{__STDCPP_DEFAULT_NEW_ALIGNMENT__};

void* operator new(size_t size) { return take(size, kUsual); }
void* operator new[](size_t size) { return take(size, kUsual); }
void* operator new(size_t size, align_val_t alignment) { return take(size, alignment); }
void* operator new[](size_t size, align_val_t alignment) { return take(size, alignment); }
void* operator new(size_t size, const nothrow_t&) noexcept { return try_take(size, kUsual); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return try_take(size, kUsual); }
void* operator new(size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return try_take(size, alignment);
}
void* operator new[](size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return try_take(size, alignment);
}
void operator delete(void* block) noexcept { give_back(block); }
void operator delete[](void* block) noexcept { give_back(block); }
void operator delete(void* block, size_t) noexcept { give_back(block); }
void operator delete[](void* block, size_t) noexcept { give_back(block); }
void operator delete(void* block, align_val_t) noexcept { give_back(block); }
void operator delete[](void* block, align_val_t) noexcept { give_back(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { give_back(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { give_back(block); }
