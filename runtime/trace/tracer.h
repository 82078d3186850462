#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/trace/record.h"

namespace ferry::runtime {

/// Makes the records of transfers, and keeps the first so many.
class Tracer {
 public:
  /// A trace holds this many steps of a transfer, and this much of its name.
  static constexpr std::size_t kMostSpans = 4096;
  static constexpr std::size_t kMostNameBytes = 256;

  explicit Tracer(std::size_t limit) : limit_(limit), recording_(limit != 0) {}

  bool recording() const { return recording_.load(std::memory_order_relaxed); }
  /// Null if neither the trace nor a profile wants one.
  std::shared_ptr<Record> record(const Plan& plan, const Catalog& catalog, std::string_view name,
                                 std::span<const Event> after,
                                 const std::shared_ptr<Profile>& profile = {}) {
    return profile || recording() ? make_record(plan, catalog, name, after, profile) : nullptr;
  }
  /// By number.
  std::vector<std::shared_ptr<const Record>> records() const;

 private:
  std::shared_ptr<Record> make_record(const Plan& plan, const Catalog& catalog,
                                      std::string_view name, std::span<const Event> after,
                                      const std::shared_ptr<Profile>& profile);

  std::size_t limit_;
  std::atomic<bool> recording_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<const Record>> records_;
};

}  // namespace ferry::runtime
