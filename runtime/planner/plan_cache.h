#pragma once

#include <array>
#include <list>
#include <memory>
#include <unordered_map>

#include "ferry/detail/spin_lock.h"
#include "runtime/planner/planner.h"

namespace ferry::runtime {

/// The plans used most recently, within a bound on their memory. Each is meant for a few threads:
/// sharing one among many makes them contend for its lock and its plans' reference counts.
class PlanCache {
 public:
  static constexpr std::size_t kMaxPlans = 4096;
  /// The newest plan stays even if it alone is larger.
  static constexpr std::size_t kMaxBytes = std::size_t{128} << 20;
  /// A plan this large took long enough to pay for a search for those of domains that are gone.
  static constexpr std::size_t kLargeBytes = std::size_t{512} << 10;

  /// Null if there is none.
  std::shared_ptr<const Plan> find(const Request& request);
  void keep(const Request& request, const std::shared_ptr<const Plan>& plan);

 private:
  struct Entry {
    Request request;
    std::size_t hash;
    std::size_t bytes;
    std::shared_ptr<const Plan> plan;
  };
  using Entries = std::list<Entry>;

  detail::SpinLock lock_;
  Entries entries_;  ///< The most recent first.
  std::unordered_map<std::size_t, Entries::iterator> by_hash_;
  std::size_t bytes_ = 0;
};

}  // namespace ferry::runtime
