#pragma once

#include <realm/bgwork.h>

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "ferry/engine.h"

namespace ferry::realm {

/// An engine with no threads, and the work item through which Realm's background workers drive
/// it. Several may be in the item at once.
class Workers final : public Realm::BackgroundWorkItem {
 public:
  /// Sets `wake` and `cores` in the options. Throws `Error` if the others cannot be met.
  Workers(Realm::BackgroundWorkManager& pool, EngineOptions options);
  /// Realm's workers have ended by now.
  ~Workers() override;

  Engine& engine() { return *engine_; }
  /// Has a worker call `job`.
  void defer(std::function<void()> job);
  /// Whether the calling thread is a worker that is in this item.
  bool include_this_thread() const;

 private:
  bool do_work(Realm::TimeLimit until) override;
  void call_for_one();
  std::function<void()> next_job();

  /// Whether a call of `do_work` is sure to start. Realm must not be told twice.
  std::atomic<bool> called_ = false;
  /// So that a worker that polls takes no lock.
  std::atomic<bool> has_jobs_ = false;
  std::mutex mutex_;
  std::deque<std::function<void()>> jobs_;
  std::optional<Engine> engine_;
};

}  // namespace ferry::realm
