#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ferry/transfer.h"
#include "runtime/events/futex.h"
#include "runtime/events/lineage.h"
#include "runtime/planner/plan.h"

namespace ferry::runtime {

/// One step's time with its channel. A moment that it never reached is left at zero.
struct Span {
  std::size_t channel = 0;
  std::string_view method{};
  Memory from{};
  Memory to{};
  std::int64_t bytes = 0;
  Clock::time_point started{};
  Clock::time_point ended{};
};

/// What became of one transfer, for its profile and for the trace. One thread at a time writes it,
/// and none needs memory to.
struct Record {
  /// Null once `spans` has no room left.
  Span* add_span(const PlannedStep& planned) noexcept;
  void finish(const Status& outcome) noexcept;

  Profile profile;
  std::shared_ptr<Profile> callers_profile;
  std::vector<Span> spans;

  std::string name;
  Lineage self;
  std::vector<std::size_t> preconditions;
  Status status;
  /// After this, nothing changes.
  std::atomic<bool> finished = false;
};

}  // namespace ferry::runtime
