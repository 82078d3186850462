#include "channels/host/channel.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string>
#include <utility>

#include "channels/host/pace.h"
#include "channels/host/share_queue.h"
#include "ferry/channel/failure.h"
#include "kernels/host/cell.h"
#include "kernels/host/combine.h"
#include "kernels/host/effort.h"
#include "kernels/host/work.h"

namespace ferry::host {
namespace {

/// Why the exception being handled was thrown. Only allocations and users' reductions throw.
Status failure_of_share() noexcept {
  try {
    const Status cause = current_failure();
    const bool is_users = cause.code() != Code::out_of_memory;
    return {is_users ? Code::user_error : cause.code(),
            is_users ? "the reduction threw: " + cause.message() : cause.message(), true};
  } catch (...) {
    return current_failure();
  }
}

/// The step's only nest, if all it does is copy one run.
const Nest* single_run(const Step& step) {
  const auto* const pairs = std::get_if<Pairs>(&step.shape);
  if (pairs == nullptr || step.reduction || pairs->nests.size() != 1 || pairs->points.boxes) {
    return nullptr;
  }
  return pairs->nests[0].axes.empty() ? pairs->nests.data() : nullptr;
}

std::string_view method_of(const Step& step) {
  if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
    if (indirect->gather && indirect->scatter) return "gather and scatter";
    return indirect->gather ? "gather" : "scatter";
  }
  if (const auto* transpose = std::get_if<Transpose>(&step.shape)) {
    return transpose->nests.size() > 1 ? "record table" : "tiles";
  }
  if (step.reduction) return step.shared ? "atomic reduction" : "reduction";
  if (std::holds_alternative<Fill>(step.shape)) return "fill";
  return single_run(step) != nullptr ? "contiguous copy" : "rows";
}

class HostChannel final : public Channel {
 public:
  HostChannel(std::span<const MemoryInfo> memories, std::size_t workers)
      : resources_{.workers = std::max<std::int64_t>(static_cast<std::int64_t>(workers), 1)},
        queue_(resources_.workers),
        info_{.name = "host",
              .description = "The CPU, with " + std::to_string(workers) +
                             (workers == 1 ? " worker" : " workers"),
              .concurrent = true},
        memories_(memories) {
    cell_vectors();  // Highway asks the CPU what it has on first use, which a transfer should not
                     // pay for.
  }

  const ChannelInfo& info() const override { return info_; }

  std::optional<Quote> quote(const Step& step) const override {
    if (!can_run(step)) return {};
    const double nanoseconds = effort(step);
    const double threads = std::clamp(nanoseconds / kTuning.least_share_ns, 1.0,
                                      static_cast<double>(most_threads(step, resources_.workers)));
    const double memory_bound = static_cast<double>(step.bytes) * kTuning.machine_byte_ns;
    return Quote{.latency_microseconds = nanoseconds <= kTuning.at_once_ns ? 0.1 : 3,
                 .busy_microseconds = std::max(nanoseconds / threads, memory_bound) / 1000,
                 .method = method_of(step)};
  }

  bool run_at_once(Task& task) override {
    const Step& step = *task.step;
    // A part of a transfer large enough to be streamed gains nothing by running here.
    if (is_past_caches(step)) return false;
    const Nest* const run = single_run(step);
    const bool is_small = step.bytes <= kTuning.always_at_once_bytes;
    if (run != nullptr && is_small) {
      std::memcpy(task.address(run->to), task.address(run->from), run->element);
      return true;
    }
    if (step.bytes > kTuning.near_bytes || effort(step) > kTuning.at_once_ns) return false;
    if (is_small) {
      run_here(task);
      return true;
    }
    if (!pace_.admits()) return false;
    const Clock::time_point start = Clock::now();
    run_here(task);
    pace_.note(Clock::now() - start);
    return true;
  }

  /// What it holds can no longer be cancelled or reordered, so it holds just enough to stay busy.
  std::size_t room(bool urgent) const override {
    return std::max<std::int64_t>(2 * resources_.workers - queue_.ready(urgent), 0);
  }

  /// If memory runs out it throws, and has taken nothing.
  void accept(std::span<Task* const> batch, bool urgent) override {
    detail::InlineVector<std::unique_ptr<Job>, 4> jobs;
    for (Task* const task : batch) {
      jobs.push_back(std::make_unique<Job>(*task, divide(*task, resources_)));
      queue_.prepare(*jobs.back());
    }
    std::uint64_t number = commands_.fetch_add(batch.size(), std::memory_order_relaxed);
    for (std::unique_ptr<Job>& job : jobs) {
      job->rank = ShareQueue::rank_of(number++, urgent);
      queue_.open(*job.release());  // The thread that ends its last lane deletes it.
    }
  }

  Activity progress(std::vector<Task*>& finished) override {
    const std::optional<Share> share = queue_.claim();
    if (!share) return queue_.empty() ? Activity::idle : Activity::waiting;
    Job& job = *share->part->job;
    const bool lane_goes_on = attempt(job, [&] {
      job.work->run(share->lane, share->round);
      return share->round + 1 < job.rounds;
    });
    lane_goes_on ? queue_.resume(*share) : end_lane(job, finished);
    return queue_.empty() ? Activity::worked : Activity::spare;
  }

  std::uint64_t commands() const override { return commands_.load(std::memory_order_relaxed); }

 private:
  bool reaches(Memory memory) const {
    return memory.id < memories_.size() && on_host(memories_[memory.id].kind);
  }

  bool can_run(const Step& step) const {
    if (!reaches(step.to) || (!reaches(step.from) && !std::holds_alternative<Fill>(step.shape))) {
      return false;
    }
    if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
      if (indirect->gather && !reaches(indirect->gather->memory)) return false;
      if (indirect->scatter && !reaches(indirect->scatter->memory)) return false;
    }
    return !step.reduction || step.reduction->run_with_state ||
           combiners_of(*step.reduction).run != nullptr;
  }

  void run_here(Task& task) {
    try {
      run_whole(task, resources_);
    } catch (...) {
      task.status = failure_of_share();
    }
  }

  void end_lane(Job& job, std::vector<Task*>& finished) {
    // All that completes a task is in its submitter's cache, so that thread tries to be the last.
    if (job.parts.size() > 1 && job.submitter == std::this_thread::get_id() && queue_.empty()) {
      const auto until = Clock::now() + std::chrono::nanoseconds(kTuning.linger_ns);
      while (job.open_lanes.load(std::memory_order_relaxed) > 1 && Clock::now() < until) {
      }
    }
    if (job.open_lanes.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
    const bool goes_on = attempt(job, [&] {
      if (!job.work->next_phase()) return false;
      queue_.prepare(job);
      return true;
    });
    if (goes_on) return queue_.open(job);
    const std::unique_ptr<Job> done(&job);
    finished.push_back(job.task);
  }

  /// What `action` says, or false if the job has failed, before it or in it.
  template <class Action>
  static bool attempt(Job& job, Action action) {
    if (job.failed.load(std::memory_order_relaxed)) return false;
    try {
      return action();
    } catch (...) {
      if (!job.failed.exchange(true)) job.task->status = failure_of_share();
      return false;
    }
  }

  Resources resources_;
  ShareQueue queue_;
  ChannelInfo info_;
  std::span<const MemoryInfo> memories_;
  alignas(kLine) std::atomic<std::uint64_t> commands_{0};
  Pace pace_;
};

}  // namespace

std::unique_ptr<Channel> make_channel(std::span<const MemoryInfo> memories, std::size_t workers) {
  return std::make_unique<HostChannel>(memories, workers);
}

}  // namespace ferry::host
