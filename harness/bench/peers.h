#pragma once

// Every baseline but the driver's is a program of its own, `ferry-peer-NAME`, which is started for
// one row and has ended before the next. So its libraries, its idle threads and its crashes stay
// out of Ferry's process. harness/baselines/baseline.h has the other side.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/bench/result.h"
#include "harness/bench/setup.h"
#include "harness/workload/case.h"

namespace ferry::harness {

struct PeerProgram {
  std::string name{};
  std::filesystem::path path{};
};

struct Peers {
  /// Without this, the driver is timed only where one contiguous copy does the job.
  bool driver = false;
  std::vector<PeerProgram> programs{};
};

/// The driver and the programs beside this one, or those of them that `names` has. Throws
/// `InputError` for a name that is none of them.
Peers find_peers(const std::vector<std::string>& names);

/// Nothing if the baseline has no way to do the case on that route.
std::optional<PeerResult> run_peer(const PeerProgram& program, const Case& spec, const Route& route,
                                   const Setup& setup, Seconds budget);

}  // namespace ferry::harness
