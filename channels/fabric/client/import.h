#pragma once

#include <memory>
#include <optional>

#include "channels/fabric/wire/recipe.h"
#include "ferry/channel/far_regions.h"
#include "ferry/ipc.h"

namespace ferry::fabric {

class Client;

/// Another engine's region. However often it is imported, it has one range of addresses.
struct Import {
  explicit Import(RegionTicket its_ticket)
      : ticket(std::move(its_ticket)), range(static_cast<std::size_t>(ticket.size)) {}

  const AddressRange& addresses() const { return range; }
  std::uint64_t serial() const { return ticket.key.serial; }
  bool is_usable() const { return failure.ok() && client != nullptr; }
  bool permits(std::int64_t offset, std::int64_t size, bool only_reads) const {
    return within(offset, {0, size}, ticket.size) && (only_reads || ticket.writable);
  }

  /// Once it is granted, its size and its rights are as the owner says.
  RegionTicket ticket;
  AddressRange range;

  /// The session that has asked for it, until that gives it up.
  Client* client = nullptr;
  bool granted = false;
  Status failure{};
  std::optional<RemoteKey> rma{};
  std::optional<IpcHandle> ipc{};

  /// Its buffers, those of them that are mappings, and its pieces under way.
  std::size_t buffers = 0;
  std::size_t mappings = 0;
  std::size_t pieces = 0;
};

}  // namespace ferry::fabric
