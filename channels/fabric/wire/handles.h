#pragma once

// What addresses and handles hold. The functions are pure, and safe on any bytes.

#include <cstdint>

#include "channels/fabric/wire/codec.h"
#include "ferry/network.h"

namespace ferry::fabric {

/// Changes with anything under `wire/`, and with how links frame it.
inline constexpr std::uint8_t kWireVersion = 2;
inline constexpr std::size_t kMostNameBytes = 64;

/// How to reach an engine.
struct Contact {
  std::uint64_t engine = 0;    ///< Random.
  std::uint32_t provider = 0;  ///< The `digest` of its name.
  ByteVector name{};           ///< Of the endpoint.

  static void fields(auto& self, auto& io) { io(self.engine, self.provider, self.name); }
};

/// Names a region or a counter, and proves the right to it.
struct Key {
  std::uint64_t serial = 0;
  std::uint64_t secret = 0;

  static void fields(auto& self, auto& io) { io(self.serial, self.secret); }
};

struct RegionTicket {
  Contact owner{};
  Key key{};
  std::int64_t size = 0;
  bool writable = false;
  bool mappable = false;
  /// Where it lies among its owner's regions, from a secret origin.
  std::int64_t position = 0;
  /// The lowest serial among the regions that shared bytes with it when it was made, or its own.
  std::uint64_t eldest = 0;

  static void fields(auto& self, auto& io) {
    io(self.owner, self.key, self.size, self.writable, self.mappable, self.position, self.eldest);
  }
};

struct CounterTicket {
  Contact owner{};
  Key key{};

  static void fields(auto& self, auto& io) { io(self.owner, self.key); }
};

/// Catches accidents, not forgeries.
std::uint32_t digest(Bytes bytes);

NetworkAddress seal(const Contact& contact);
RegionHandle seal(const RegionTicket& ticket);
CounterHandle seal(const CounterTicket& ticket);

/// These throw `Error` for bytes that `seal` did not make.
Contact unseal(const NetworkAddress& address);
RegionTicket unseal(const RegionHandle& handle);
CounterTicket unseal(const CounterHandle& handle);

}  // namespace ferry::fabric
