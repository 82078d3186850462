#pragma once

// For programs that link the Realm module, `ferry::realm`. The module works without these calls.

#include <cstdint>

#include "ferry/engine.h"

namespace ferry::realm {

/// What Ferry has finished for Realm in this process. The fields of one Realm call count once for
/// each pair of instances.
struct Counters {
  std::uint64_t copies = 0;
  std::uint64_t fills = 0;
  std::uint64_t reductions = 0;
  std::uint64_t gathers = 0;
  std::uint64_t scatters = 0;
  std::uint64_t bytes = 0;  ///< Written by all of those.
  /// Parts of calls that Ferry took and then left to a channel of Realm's.
  std::uint64_t handed_back = 0;
};

/// Call these between Realm's start and its shutdown. They throw `Error` if the module is off.
/// A transfer is counted before its event triggers.
Counters counters();
/// The module's engine, which Realm's background workers drive. Use it for transfers of your own.
Engine& engine();

}  // namespace ferry::realm
