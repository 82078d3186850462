#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "ferry/channel/channel.h"
#include "kernels/host/block.h"
#include "kernels/host/plan_cache.h"
#include "kernels/host/reducer.h"

namespace ferry::host {

/// Shares of a task. Lanes may run at the same time; the rounds of one lane run one after another.
struct Phase {
  std::int64_t lanes = 1;
  std::int64_t rounds = 1;
};

/// What all tasks of a channel use.
struct Resources {
  LockStripes locks{};
  PlanCache plans{};
};

/// A task cut into shares, in one phase or several.
class Work {
 public:
  virtual ~Work() = default;

  virtual Phase phase() const = 0;
  /// Runs one share of the current phase. Its writes are visible when it returns.
  virtual void run(std::int64_t lane, std::int64_t round) = 0;
  /// Called when every share of a phase has run. Says whether another phase follows.
  virtual bool next_phase() { return false; }
};

/// Gathers the bad points that shares find into their task, if its step asks for them.
class BadTally {
 public:
  explicit BadTally(Task& task) : task_(task) {}
  void add(BadPoints bad);

 private:
  Task& task_;
  std::mutex lock_;
};

/// How many shares work of this effort should come in, for so many threads.
std::int64_t share_count(double nanoseconds, std::int64_t threads);

/// The step's only nest, if all it does is copy one run.
const Nest* single_run(const Step& step);

/// Cuts a task into shares for some threads. It reads none of the task's data.
std::unique_ptr<Work> divide(Task& task, Resources& resources, std::int64_t threads);

/// Whether `run_plain` suits a step that is to come in so many shares. All its slots are then below
/// `kPlainSlots`.
inline constexpr std::uint32_t kPlainSlots = 4;
bool is_plain(const Step& step, std::int64_t shares);
/// Runs a share that needs no `Work`.
void run_plain(const Task& task, Portion portion, Resources& resources);

/// Runs a whole task on this thread.
void run_whole(Task& task, Resources& resources);

/// How many threads can work on a step at once.
std::int64_t most_threads(const Step& step, std::int64_t workers);
/// How many are quickest on a step of this effort whose data is cached, in a range that includes
/// both its ends.
std::int64_t quickest_threads(const Step& step, double effort, Range threads);

}  // namespace ferry::host
