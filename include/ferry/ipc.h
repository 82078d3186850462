#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "ferry/memory.h"

namespace ferry {

/// Names a range of one process's GPU memory to the other processes of its machine. It is plain
/// bytes, to be passed around in any way.
using IpcHandle = std::array<std::byte, 192>;

/// An extension of the memories of GPUs, which maps one process's into another. One object serves
/// all of an engine's devices, and every call is thread-safe.
///
/// The driver knows no rights and no revocation. Whoever has a handle can read and write the whole
/// allocation, and with NVIDIA's driver also the small ones that share a block of 2 MiB with it.
class Ipc {
 public:
  static constexpr std::string_view kName = "ipc";

  struct Shared {
    IpcHandle handle{};
    bool whole = false;  ///< Whether the range is all of its allocation.
  };

  /// Transfers use it like any other bytes of `memory`, with one exception: two processes share no
  /// locks, so a reduction into it that atomics cannot cover fails, unless it is `exclusive`.
  struct Mapping {
    /// The range's first byte. The last copy of it closes the mapping, which may wait for the
    /// device as freeing does. It may outlive the engine.
    std::shared_ptr<void> bytes{};
    std::size_t size = 0;
    Memory memory{};
  };

  virtual ~Ipc() = default;

  /// Nothing unless the bytes lie within one allocation that the driver can share: one that this
  /// process made with `hipMalloc` or `Engine::allocate`. Keep it until all have closed it.
  virtual std::optional<Shared> share(const void* address, std::size_t size) = 0;
  /// The memory that `open` would give. Nothing for a handle of this process, of another machine or
  /// of a device that the engine does not use, and for other bytes. It makes no call of the driver.
  virtual std::optional<Memory> memory_of(const IpcHandle& handle) const = 0;
  /// Ranges of one allocation share a mapping. Throws `Error` if `memory_of` gives nothing, if the
  /// range is not within its allocation, or if the driver refuses, as it may between containers.
  virtual Mapping open(const IpcHandle& handle) = 0;
};

}  // namespace ferry
