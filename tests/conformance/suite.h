// Seeded random transfers of every kind between any memories, against a plain reference. It needs
// only Ferry's public headers, so any channel can be held to it.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/conformance/combiners.h"
#include "tests/conformance/place.h"

namespace ferry::conformance {

/// What cases are drawn from. Each array of a side lies in any of that side's places.
struct Scope {
  std::vector<Place> from{};
  std::vector<Place> to{};
  /// Only copies and fills between plain views, but larger ones.
  bool dense = false;
  /// Users' reductions must be built by a GPU's compiler if a device is in `to`. Without them,
  /// built-in ones are drawn instead: another process cannot run this one's code.
  std::vector<Combiner> user_reductions = host_combiners();
};

struct Seeds {
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  /// These, or what FERRY_SEED and FERRY_CASES say instead.
  Seeds or_environment() const;
};

/// Runs one case for each seed, eight in flight at a time: independent, behind one gate, or in a
/// chain. Gives what was wrong, each with its seed and plan; it stops soon after five.
[[nodiscard]] std::vector<std::string> run_cases(Engine& engine, const Scope& scope, Seeds seeds);

}  // namespace ferry::conformance
