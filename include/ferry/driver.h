#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "ferry/memory.h"

namespace ferry {

/// An extension of a GPU's memory: the vendor driver's own calls, which bypass the planner, the
/// scheduler and the kernels. They serve as a yardstick and as an independent check. Each blocks
/// until the bytes have moved, and throws `Error` on failure. An address is in the memory of any
/// GPU or of the host.
class Driver {
 public:
  static constexpr std::string_view kName = "driver";

  /// Rows of `width` bytes in planes of `height` rows, as the driver's 1-, 2- and 3-D copies take.
  struct Block {
    void* to = nullptr;
    const void* from = nullptr;
    std::size_t width = 0;
    std::size_t height = 1;
    std::size_t depth = 1;
    /// Bytes from row to row, at least `width`. A single row needs none.
    std::size_t to_pitch = 0;
    std::size_t from_pitch = 0;
    /// Rows from plane to plane, at least `height`. A single plane needs none.
    std::size_t to_rows = 0;
    std::size_t from_rows = 0;
  };

  virtual ~Driver() = default;
  /// Contiguous bytes.
  virtual void copy(void* to, const void* from, std::size_t size) = 0;
  /// One call of the driver for each block, in order, and then one wait.
  virtual void copy(std::span<const Block> blocks) = 0;
  /// Contiguous bytes of the GPU's memory.
  virtual void fill(void* to, std::byte value, std::size_t size) = 0;
};

/// An extension of pinned and GPU memories: what the driver knows of an address, whoever allocated
/// it. One object serves all of them, and is thread-safe.
class Allocations {
 public:
  static constexpr std::string_view kName = "allocations";

  struct Allocation {
    Memory memory{};  ///< The host's, for managed memory.
    std::byte* begin = nullptr;
    std::size_t size = 0;  ///< 0 if the driver does not tell its bounds.
  };

  /// Nothing for pageable memory. Throws `Error` for a GPU that the engine does not use.
  virtual std::optional<Allocation> find(const void* address) const = 0;

 protected:
  ~Allocations() = default;
};

}  // namespace ferry
