#include <sys/resource.h>

#include <array>
#include <atomic>
#include <list>
#include <mutex>

#include "channels/file/channels.h"
#include "channels/file/quote.h"
#include "channels/file/shares.h"
#include "channels/file/tuning.h"
#include "ferry/channel/failure.h"

namespace ferry::file {
namespace {

/// How much the calling thread has had read from disks.
long blocks_fetched() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_inblock;
}

class Reader final : public Channel {
 public:
  Reader(std::span<const MemoryInfo> memories, const FarRegions<OpenFile>& files)
      : memories_(memories), files_(files) {}

  const ChannelInfo& info() const override { return info_; }

  std::optional<Quote> quote(const Step& step) const override {
    if (direction_of(step, memories_) != Direction::read) return {};
    return quote_step(step, Direction::read);
  }

  std::size_t room(bool urgent) const override {
    const std::lock_guard guard(mutex_);
    return kRoom - std::min(lines_.at(urgent ? 0 : 1).size(), kRoom);
  }

  void accept(std::span<Task* const> batch, bool urgent) override {
    Line made;
    for (Task* task : batch) made.emplace_back(*task);
    const std::lock_guard guard(mutex_);
    Line& line = lines_.at(urgent ? 0 : 1);
    line.splice(line.end(), made);
  }

  /// Runs one share.
  Activity progress(std::vector<Task*>& finished) override {
    std::unique_lock guard(mutex_);
    const auto [line, reading] = first_open();
    if (line == nullptr) return Activity::idle;
    const std::int64_t share = reading->next++;
    ++reading->running;
    ++running_;
    std::list<Workshop> borrowed;
    if (!workshops_.empty()) borrowed.splice(borrowed.end(), workshops_, workshops_.begin());
    guard.unlock();
    const bool is_long = reading->shares.task().step->bytes >= kFileTuning.window_bytes;
    const long fetched = is_long ? blocks_fetched() : 0;
    Status status = read(*reading, share, borrowed);
    const bool was_cold = is_long && blocks_fetched() != fetched;
    guard.lock();
    --running_;
    lone_shares_ = was_cold ? kFileTuning.lone_shares : std::max(lone_shares_ - 1, 0);
    workshops_.splice(workshops_.begin(), borrowed);
    Task& task = reading->shares.task();
    if (!status.ok() && task.status.ok()) {
      task.status = std::move(status);
      reading->next = reading->count;
    }
    if (--reading->running == 0 && reading->next == reading->count) {
      commands_.fetch_add(1, std::memory_order_relaxed);
      finished.push_back(&task);
      line->erase(reading);
    }
    const bool wants_help = lone_shares_ == 0 && first_open().first != nullptr;
    return wants_help ? Activity::spare : Activity::worked;
  }

  std::uint64_t commands() const override { return commands_.load(std::memory_order_relaxed); }

 private:
  /// What it holds can no longer be cancelled, so it holds just enough for its threads.
  static constexpr std::size_t kRoom = 8;

  struct Reading {
    explicit Reading(Task& task)
        : shares(task, Direction::read),
          count(share_count(*task.step, quote_step(*task.step, Direction::read).busy_microseconds)),
          in_order(std::holds_alternative<Indirect>(task.step->shape)) {}

    bool is_open() const { return next < count && (running == 0 || !in_order); }

    Shares shares;
    std::int64_t count;
    bool in_order;
    std::int64_t next = 0;
    int running = 0;
  };
  using Line = std::list<Reading>;

  /// The first task that has a share for a further thread, or no line.
  std::pair<Line*, Line::iterator> first_open() {
    if (lone_shares_ != 0 && running_ != 0) return {};
    for (Line& line : lines_) {
      const auto found = std::ranges::find_if(line, &Reading::is_open);
      if (found != line.end()) return {&line, found};
    }
    return {};
  }

  Status read(Reading& reading, std::int64_t share, std::list<Workshop>& borrowed) const {
    try {
      if (borrowed.empty()) borrowed.emplace_back();
      Shuttle shuttle(*reading.shares.task().step, false, Direction::read, files_,
                      borrowed.front());
      reading.shares.add({share, share + 1, reading.count}, shuttle);
      shuttle.finish();
      return {};
    } catch (...) {
      return current_failure();
    }
  }

  ChannelInfo info_{.name = "file-reads",
                    .description = "Reads of files, on a few workers",
                    .concurrent = true,
                    .blocks = true};
  std::span<const MemoryInfo> memories_;
  const FarRegions<OpenFile>& files_;
  mutable std::mutex mutex_;
  std::array<Line, 2> lines_;      ///< The urgent one first.
  std::list<Workshop> workshops_;  ///< Those that no thread is using.
  int running_ = 0;
  int lone_shares_ = 0;  ///< Still to run one at a time.
  std::atomic<std::uint64_t> commands_ = 0;
};

}  // namespace

std::unique_ptr<Channel> make_reader(std::span<const MemoryInfo> memories,
                                     const FarRegions<OpenFile>& files) {
  return std::make_unique<Reader>(memories, files);
}

}  // namespace ferry::file
