#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "ferry/ferry.h"
#include "tests/conformance/random.h"

namespace ferry::conformance {

/// Some bytes, and a way to all of them that does not go through a transfer.
struct Allocation {
  /// A 1-D array of the bytes. It may be longer than was asked for.
  Buffer buffer{};
  /// Both cover the bytes that were asked for, from the first, and are never called for none.
  std::function<void(std::span<const std::byte> bytes)> write{};
  std::function<void(std::span<std::byte> bytes)> read{};
  /// Whether transfers name the bytes by a plain host pointer, and so do not keep them alive.
  bool by_pointer = false;
};

/// Somewhere for the arrays of a case to lie.
struct Place {
  std::string name{};
  /// Makes `size` bytes, perhaps none. Up to a few hundred allocations live at once.
  std::function<Allocation(std::size_t size, Random& random)> allocate{};
};

/// Host bytes that end at a guard page, or start at one, so that a stray access faults.
Allocation guarded_bytes(std::size_t size, Random& random);

/// Ordinary host memory, as `guarded_bytes`.
Place host_place();

/// A memory that `Engine::allocate` serves: one that the host reaches, or one with a `Driver`.
Place place_in(Engine& engine, Memory memory);

}  // namespace ferry::conformance
