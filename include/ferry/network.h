#pragma once

// Transfers between engines; see docs/network.md. An engine with `EngineOptions::network` exports
// regions and counters. The application carries their handles to other processes however it likes.
// There, an imported region is a buffer like any other, and an imported counter is an `arrival`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "ferry/engine.h"

namespace ferry {

/// Names an engine. It gives no access to anything.
struct NetworkAddress {
  std::array<std::byte, 128> bytes{};
};
/// Whoever has it can reach the region, so keep it as secret as the bytes. It holds the address.
struct RegionHandle {
  std::array<std::byte, 192> bytes{};
};
/// Whoever has it can advance the counter. It holds the address.
struct CounterHandle {
  std::array<std::byte, 192> bytes{};
};

/// Whether processes on the same machine may map exported GPU memory, and move it with their own
/// kernels. A mapping cannot be narrowed or taken back by force: the importer can read and write
/// the whole allocation until it drops its buffer, and a revocation waits for that.
enum class Mapping : bool { forbidden, allowed };

/// Keeps a region open to peers. Dropping it revokes the region, and waits for that. It may outlive
/// its engine, whose end revokes it too.
class Export {
 public:
  class State {
   public:
    virtual ~State() = default;
    virtual const RegionHandle& handle() const = 0;
    virtual Event revoke() = 0;
  };

  explicit Export(std::unique_ptr<State> state) : state_(std::move(state)) {}

  const RegionHandle& handle() const { return state_->handle(); }
  /// Refuses further requests. The event succeeds once no peer can touch the bytes. If a peer
  /// cannot be cut off it fails, and the bytes should not be used again.
  Event revoke() { return state_->revoke(); }

 private:
  std::unique_ptr<State> state_;
};

/// Counts the transfers that name it as their `arrival`, each once its data is visible. Dropping it
/// cancels the events that still wait. It may outlive its engine, whose end does the same.
class Counter {
 public:
  class State {
   public:
    virtual ~State() = default;
    virtual const CounterHandle& handle() const = 0;
    virtual std::uint64_t value() const = 0;
    virtual Event reached(std::uint64_t count) = 0;
  };

  explicit Counter(std::unique_ptr<State> state) : state_(std::move(state)) {}

  const CounterHandle& handle() const { return state_->handle(); }
  /// How many have arrived.
  std::uint64_t value() const { return state_->value(); }
  /// Succeeds once `count` have arrived. It fails if, before that, one of the transfers fails, a
  /// sender dies or falls silent, or every sender's engine has ended. The counter then stays
  /// failed. The thread that answers peers runs its callbacks, so keep them brief or set
  /// `run_callback`.
  Event reached(std::uint64_t count) const { return state_->reached(count); }

 private:
  std::unique_ptr<State> state_;
};

/// An engine's side of the network. Every call is thread-safe, and throws `Error` on bad input.
class Network {
 public:
  static constexpr std::string_view kName = "network";

  virtual NetworkAddress address() const = 0;

  /// Opens the bytes of a buffer, in host or GPU memory, to whoever has the handle. The export
  /// shares their ownership until it is revoked.
  virtual Export export_region(const Buffer& buffer, Access access,
                               Mapping mapping = Mapping::forbidden) = 0;
  /// The same for the caller's own bytes, which must live until the export is revoked.
  Export export_region(void* address, std::size_t size, Memory memory, Access access,
                       Mapping mapping = Mapping::forbidden) {
    return export_region(Buffer::adopt({address, [](void*) {}}, size, memory), access, mapping);
  }
  /// The region's bytes, as a 1-D array; `Buffer::view` gives any part of them any layout. Keep the
  /// buffer while its views are in use. This waits for the owner only if the region may be mapped;
  /// otherwise a dead owner or a revoked handle shows when a transfer fails.
  virtual Buffer import_region(const RegionHandle& handle) = 0;

  /// A counter at 0. An engine is watched as a sender from when it imports the counter. Name it in
  /// `senders` to notice also if it dies before that; one without threads must then be polled.
  virtual Counter export_counter(const std::vector<NetworkAddress>& senders = {}) = 0;
  /// For `Transfer::arrival` and `Post::arrival`.
  virtual std::shared_ptr<const Arrival> import_counter(const CounterHandle& handle) = 0;

  /// Lets peers apply a user's reduction, and its fold, to this engine's writable regions. They
  /// name it by a reduction with the same name and sizes. The built-in ones need no such call.
  virtual void accept_reduction(const Reduction& reduction) = 0;

 protected:
  ~Network() = default;
};

/// Throws `Error` unless the engine was made with `EngineOptions::network`.
inline Network& network(const Engine& engine) {
  if (auto* found = engine.extension<Network>()) return *found;
  throw Error(Code::unsupported, "the engine was made without `EngineOptions::network`");
}

}  // namespace ferry
