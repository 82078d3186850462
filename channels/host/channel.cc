#include "channels/host/channel.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>

#include <new>
#include <string>
#include <utility>

#include "channels/host/share_queue.h"
#include "kernels/host/combine.h"
#include "kernels/host/effort.h"
#include "kernels/host/work.h"

namespace ferry::host {
namespace {

/// Why the exception being handled was thrown. Only allocations and users' reductions throw.
Status current_failure() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return {Code::out_of_memory, "out of memory", true};
  } catch (const std::exception& error) {
    return {Code::user_error, std::string("the reduction threw: ") + error.what(), true};
  } catch (...) {
    return {Code::user_error, "the reduction threw", true};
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
        memories_(memories) {}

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
    if (step.bytes > kTuning.at_once_bytes || step.transfer_bytes >= kTuning.stream_bytes)
      return false;
    if (const Nest* const run = single_run(step)) {
      std::memcpy(task.address(run->to), task.address(run->from), run->element);
      return true;
    }
    if (effort(step) > kTuning.at_once_ns) return false;
    try {
      run_whole(task, resources_);
    } catch (...) {
      task.status = current_failure();
    }
    return true;
  }

  /// What it holds can no longer be cancelled or reordered, so it holds just enough to stay busy.
  std::size_t room(bool urgent) const override {
    return std::max<std::int64_t>(2 * resources_.workers - queue_.ready(urgent), 0);
  }

  void accept(std::span<Task* const> batch, bool urgent) override {
    detail::InlineVector<std::shared_ptr<Job>, 4> jobs;
    for (Task* const task : batch) {
      jobs.push_back(std::make_shared<Job>());
      Job& job = *jobs.back();
      job.task = task;
      job.urgent = urgent;
      job.work = divide(*task, resources_);
    }
    queue_.open(jobs, ShareQueue::Place::last);
    commands_.fetch_add(batch.size(), std::memory_order_relaxed);
  }

  Activity progress(std::vector<Task*>& finished) override {
    std::optional<Share> share = queue_.claim();
    if (!share) return queue_.empty() ? Activity::idle : Activity::waiting;
    Job& job = *share->job;
    const bool lane_goes_on = attempt(job, [&] {
      job.work->run(share->lane, share->round);
      if (++share->round >= job.work->phase().rounds) return false;
      queue_.resume(*share);
      return true;
    });
    if (!lane_goes_on && job.open_lanes.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      const bool job_goes_on = attempt(job, [&] {
        if (!job.work->next_phase()) return false;
        queue_.open({&share->job, 1}, ShareQueue::Place::first);
        return true;
      });
      if (!job_goes_on) {
        job.work.reset();
        finished.push_back(job.task);
      }
    }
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

  /// What `action` says, or false if the job has failed, before it or in it.
  template <class Action>
  static bool attempt(Job& job, Action action) {
    if (job.failed.load(std::memory_order_relaxed)) return false;
    try {
      return action();
    } catch (...) {
      if (!job.failed.exchange(true)) job.task->status = current_failure();
      return false;
    }
  }

  Resources resources_;
  ShareQueue queue_;
  ChannelInfo info_;
  std::span<const MemoryInfo> memories_;
  std::atomic<std::uint64_t> commands_{0};
};

}  // namespace

std::unique_ptr<Channel> make_channel(std::span<const MemoryInfo> memories, std::size_t workers) {
  return std::make_unique<HostChannel>(memories, workers);
}

}  // namespace ferry::host
