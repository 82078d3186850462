#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/support/timing.h"

namespace ferry::harness {

/// What came of one benchmark on one route, figures aside.
struct Outcome {
  std::string name{};
  std::string route{};
  /// Why it did not run. If set, there are no figures.
  std::optional<std::string> skipped{};
  std::string machine{};
  /// How the plugin describes the device, if the route has one.
  std::string device{};
  /// The provider of a remote route, and the cache state and durability of a file's.
  std::string conditions{};
  /// Why it failed or what was wrong. After a failure, some figures are missing.
  std::optional<std::string> error{};
};

/// Of a baseline that does the same job as a case.
struct PeerResult {
  std::string name{};
  std::optional<Microseconds> time{};  ///< Only if its result was right.
  std::string error{};
};

/// Of one case of a workload.
struct Result : Outcome {
  std::string group{};
  std::int64_t bytes = 0;
  std::optional<Timing> timing{};
  std::uint64_t commands = 0;
  std::optional<Microseconds> ceiling{};
  std::optional<Microseconds> latency{};
  std::vector<PeerResult> peers{};

  /// Whether its figures count.
  bool sound() const { return timing && !error; }
  std::optional<Microseconds> time_of(std::string_view peer) const {
    for (const PeerResult& other : peers) {
      if (other.name == peer) return other.time;
    }
    return {};
  }
  /// The fastest of those that have a time, or null.
  const PeerResult* best_peer() const {
    const PeerResult* best = nullptr;
    for (const PeerResult& peer : peers) {
      if (peer.time && (best == nullptr || peer.time < best->time)) best = &peer;
    }
    return best;
  }
};

inline constexpr std::string_view kDriverPeer = "driver";

}  // namespace ferry::harness
