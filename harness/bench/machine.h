#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ferry/driver.h"
#include "ferry/engine.h"
#include "harness/bench/result.h"
#include "harness/workload/route.h"

namespace ferry::harness {

/// The engine's memories under the names of the workload format. `device` is the first device, and
/// `pinned` the pinned memory nearest to it.
class Machine {
 public:
  explicit Machine(Engine& engine) : engine_(engine) {}

  Engine& engine() const { return engine_; }
  /// Why the route cannot run here, if it cannot.
  std::optional<std::string> lacks(const Route& route) const;
  /// The start of a result on the route: skipped, or ready for its figures.
  Outcome outcome(const std::string& name, const Route& route) const;
  bool has(Place place) const { return find(place) != nullptr; }

  /// These take only places that the machine has.
  const MemoryInfo& info(Place place) const { return *find(place); }
  Memory memory(Place place) const { return info(place).memory; }
  Driver& driver() const { return *engine_.extension<Driver>(memory(Place::device)); }

  /// The launches, driver copies and host tasks of all channels so far.
  std::uint64_t commands() const;

 private:
  const MemoryInfo* find(Place place) const;

  Engine& engine_;
};

/// The host memory that this process could take now without swapping or being killed.
std::int64_t available_host_bytes();

}  // namespace ferry::harness
