#include "tests/conformance/place.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

#include "ferry/driver.h"

namespace ferry::conformance {
namespace {

template <class Copy>
Allocation reached_by(Copy copy, Buffer buffer) {
  std::byte* start = buffer.data();
  return {std::move(buffer),
          [=](std::span<const std::byte> bytes) { copy(start, bytes.data(), bytes.size()); },
          [=](std::span<std::byte> bytes) { copy(bytes.data(), start, bytes.size()); }};
}

void copy_on_host(void* to, const void* from, std::size_t size) { std::memcpy(to, from, size); }

}  // namespace

Allocation guarded_bytes(std::size_t size, Random& random) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t inner = (size + page - 1) / page * page;
  const std::size_t length = inner + 2 * page;
  void* mapped = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> mapping(mapped, [length](void* start) { munmap(start, length); });
  std::byte* first = static_cast<std::byte*>(mapped) + page;
  if (mprotect(first, inner, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  if (!random.one_in(3)) first += inner - size;
  return reached_by(copy_on_host, Buffer::adopt({mapping, first}, size));
}

Place host_place() {
  return {"host", [](std::size_t size, Random& random) {
            Allocation allocation = guarded_bytes(size, random);
            allocation.by_pointer = !random.one_in(4);
            return allocation;
          }};
}

Place place_in(Engine& engine, Memory memory) {
  if (memory == Engine::host()) return host_place();
  const MemoryInfo& info = engine.memories()[memory.id];
  Driver* driver = on_host(info.kind) ? nullptr : engine.extension<Driver>(memory);
  if (!on_host(info.kind) && driver == nullptr) {
    throw Error(Code::unsupported, info.name + " has no driver, so it needs a place of its own");
  }
  return {info.name, [&engine, memory, driver](std::size_t size, Random&) {
            Buffer buffer = engine.allocate<std::byte>(memory, column_major(size));
            if (driver == nullptr) return reached_by(copy_on_host, std::move(buffer));
            return reached_by([driver](auto... arguments) { driver->copy(arguments...); },
                              std::move(buffer));
          }};
}

}  // namespace ferry::conformance
