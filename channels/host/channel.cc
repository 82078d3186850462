#include "channels/host/channel.h"

#include <algorithm>
#include <atomic>
#include <string>

#include "channels/host/dispatcher.h"
#include "kernels/host/cell.h"
#include "kernels/host/combine.h"
#include "kernels/host/effort.h"

namespace ferry::host {
namespace {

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

class HostChannel final : public Channel, public Teamwork {
 public:
  HostChannel(std::span<const MemoryInfo> memories, std::size_t workers)
      : dispatcher_(std::max<std::int64_t>(static_cast<std::int64_t>(workers), 1)),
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
    // Routes are chosen for busy times too, when a small step finds no help.
    constexpr double kLeastPart = 2'000;
    const auto most = static_cast<double>(most_threads(step, dispatcher_.threads_for(nanoseconds)));
    const double threads = std::clamp(nanoseconds / kLeastPart, 1.0, most);
    const double memory_bound = static_cast<double>(step.bytes) * kTuning.machine_byte_ns;
    return Quote{.latency_microseconds = nanoseconds <= kSharing.at_once ? 0.1 : 3,
                 .busy_microseconds = std::max(nanoseconds / threads, memory_bound) / 1000,
                 .method = method_of(step)};
  }

  bool run_at_once(Task& task) override { return dispatcher_.run_at_once(task); }
  std::size_t room(bool urgent) const override { return dispatcher_.room(urgent); }
  void accept(std::span<Task* const> batch, bool urgent) override {
    commands_.fetch_add(batch.size(), std::memory_order_relaxed);
    dispatcher_.accept(batch, urgent);
  }
  Activity progress(std::vector<Task*>& finished) override {
    return dispatcher_.progress(finished);
  }
  std::uint64_t commands() const override { return commands_.load(std::memory_order_relaxed); }

  void meet(Workers& workers) override { dispatcher_.meet(workers); }
  bool assist(std::size_t place) override { return dispatcher_.assist(place); }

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
    return !step.reduction || can_apply(*step.reduction);
  }

  Dispatcher dispatcher_;
  ChannelInfo info_;
  std::span<const MemoryInfo> memories_;
  alignas(kLine) std::atomic<std::uint64_t> commands_{0};
};

}  // namespace

std::unique_ptr<Channel> make_channel(std::span<const MemoryInfo> memories, std::size_t workers) {
  return std::make_unique<HostChannel>(memories, workers);
}

}  // namespace ferry::host
