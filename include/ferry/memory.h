#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ferry {

/// Names a place where bytes live, within one engine. The default is ordinary host memory.
struct Memory {
  std::uint32_t id = 0;
  friend bool operator==(Memory, Memory) = default;
};

enum class MemoryKind : std::uint8_t {
  host,    ///< Pageable host memory, anywhere or on one NUMA node.
  pinned,  ///< Host memory that devices can reach too.
  device,  ///< The memory of one GPU.
  file,    ///< Every open file; see `ferry/file.h`.
  remote,  ///< Every region imported from another engine; see `ferry/network.h`.
};

/// Whether the host's cores can load and store there.
constexpr bool on_host(MemoryKind kind) {
  return kind == MemoryKind::host || kind == MemoryKind::pinned;
}
/// Whether no processor can. Addresses in such a memory only name bytes to its channel.
constexpr bool is_far(MemoryKind kind) {
  return kind == MemoryKind::file || kind == MemoryKind::remote;
}

struct MemoryInfo {
  Memory memory{};
  MemoryKind kind = MemoryKind::host;
  std::string name{};         ///< Short and unique: "host", "numa0", "pinned", "device0".
  std::string description{};  ///< For people: the device's model, say.
  std::uint64_t bytes = 0;
  /// The NUMA node or the device, in the numbering of the system or the driver.
  std::optional<int> number{};
  /// The host memory through which data on its way to or from this memory is staged.
  Memory staging{};
};

}  // namespace ferry
