#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "tests/channels/fabric/orders.h"
#include "tests/conformance/place.h"

namespace ferry::test {

/// An engine with no GPU, on loopback. Its deadline is one that a busy machine never misses.
EngineOptions network_options(const std::string& provider);

/// A second process with an engine. It ends with this object, or with the thread that made it.
class Peer {
 public:
  /// It heeds only `network` and `plugins`.
  explicit Peer(const EngineOptions& options);
  ~Peer();
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  /// Throws `Error` if the process has gone.
  Answer ask(const Order& order, std::span<const std::byte> written = {},
             std::span<std::byte> read = {});
  /// For an order that has no answer.
  void tell(const Order& order);
  Answer export_region(std::size_t size, Access access = Access::read_write) {
    return ask({.verb = Order::Verb::export_region, .count = size, .access = access});
  }
  void write(std::uint64_t region, std::span<const std::byte> bytes);
  void read(std::uint64_t region, std::span<std::byte> bytes);

  /// These return once they have taken effect.
  void pause();
  void resume();
  void kill();
  /// Lets it shut its engine down, and gives its exit status.
  int end();
  pid_t process() const { return process_; }

 private:
  std::mutex mutex_;
  int socket_ = -1;
  pid_t process_ = 0;
};

/// Regions of the peer's, imported by `engine`. They may outlive the engine.
conformance::Place remote_place(Engine& engine, std::shared_ptr<Peer> peer, bool on_device = false,
                                Mapping mapping = Mapping::forbidden);

}  // namespace ferry::test
