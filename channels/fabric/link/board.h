#pragma once

#include <sys/uio.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "channels/fabric/link/hatch.h"
#include "channels/fabric/wire/records.h"

namespace ferry::fabric {

/// The pages that the two ends of a link on the shm provider share.
struct Board {
  struct alignas(64) End {
    /// Changes when the other end has left something for the provider to do at this one.
    std::atomic<std::uint32_t> mail;
    std::atomic<std::uint32_t> mail_seen;
    std::atomic<bool> asleep;
    std::atomic<bool> wants_turn;
    std::atomic<std::uint8_t> ending;  ///< An `Ending`, once it has closed.
    std::atomic<int> core;             ///< Where it last left mail.
  };

  std::uint8_t version;
  std::uint64_t link;
  /// Set by the owner once its endpoint is open. `probe` then leads to bytes that may be read.
  std::atomic<bool> accepted;
  RemoteKey probe;

  /// Held around every call of the provider, whose own locks would spin for ever on a process that
  /// stopped or died inside one. This one is only ever tried.
  alignas(64) std::atomic<bool> turn_taken;
  std::array<End, 2> ends;
  Hatch hatch;

  /// Runs of the client's memory for the owner to read. The kernel takes them from here as the copy
  /// starts, so by emptying them the client cuts off even an owner that was stopped just before.
  std::array<std::array<iovec, Reader::kMostItems>, Pull::kOffers> offers;
  std::atomic<bool> pulling;

  /// Both ends reach these with plain copies, which cost half of what the provider's do.
  alignas(4096) std::array<std::array<std::byte, kParcelBytes>, kParcelsPerClient> parcels;
};

}  // namespace ferry::fabric
