#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ferry/driver.h"
#include "ferry/engine.h"
#include "harness/bench/result.h"
#include "harness/bench/setup.h"
#include "harness/workload/route.h"

namespace ferry::harness {

/// An engine, and its memories under the names of the workload format. `device` is the first
/// device, and `pinned` the pinned memory nearest to it.
class Machine {
 public:
  /// The engine listens if one of `routes` is remote, and has peer access unless one forbids it.
  /// Throws `InputError` if the setup is at fault.
  Machine(Setup setup, std::span<const Route> routes);

  Engine& engine() const { return *engine_; }
  const Setup& setup() const { return setup_; }
  /// Why the route cannot run here, if it cannot.
  std::optional<std::string> lacks(const Route& route) const;
  /// The start of a result on the route: skipped, or ready for its figures.
  Outcome outcome(const std::string& name, const Route& route) const;
  bool has(Place place) const { return find(place) != nullptr; }

  /// These take only places and routes that the machine has.
  const MemoryInfo& info(Place place) const { return *find(place); }
  Memory memory(Place place) const { return info(place).memory; }
  Driver& driver(Place place) const { return *engine_->extension<Driver>(memory(place)); }
  Driver& driver(const Route& route) const {
    return driver(on_device(route.from) ? route.from : route.to);
  }

  /// The launches, driver copies and host tasks of all channels so far.
  std::uint64_t commands() const;

 private:
  void start(bool listen);
  const MemoryInfo* find(Place place) const;
  std::optional<std::string> lacks(Place place) const;
  std::string conditions(const Route& route) const;

  Setup setup_;
  bool peer_access_ = true;
  std::optional<std::string> cannot_listen_;
  std::unique_ptr<Engine> engine_;
  std::string description_;
};

/// The host memory that this process could take now without swapping or being killed.
std::int64_t available_host_bytes();

}  // namespace ferry::harness
