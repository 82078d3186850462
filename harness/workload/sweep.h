#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "harness/workload/selection.h"

namespace ferry::harness {

/// A seed stands for one endless list of cases. Everything else only picks among them, so a name
/// always means the same case.
struct SweepOptions {
  std::uint64_t seed = 0;
  std::int64_t count = 100;
  /// Bounds on the size that a case is drawn to have; its payload is near that, or below.
  std::int64_t least_bytes = std::int64_t{1} << 10;
  std::int64_t most_bytes = std::int64_t{1} << 30;
  bool dense = false;  ///< Leaves out the groups `sparse` and `indirect`.
};

struct Sweep {
  std::string workload{};                       ///< The text of a workload file.
  std::map<std::string, std::string> shapes{};  ///< By name, the keys that make each case.
};

/// The first cases that meet `options` and `selection`, on the selection's routes or else within
/// the host and within the device. Throws `InputError` if there are none.
Sweep draw_sweep(const SweepOptions& options, const Selection& selection);

}  // namespace ferry::harness
