#include "channels/file/channel.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "channels/file/quote.h"
#include "channels/file/shares.h"
#include "channels/file/tuning.h"
#include "ferry/channel/failure.h"

namespace ferry::file {
namespace {

class FileChannel final : public Channel {
 public:
  FileChannel(std::span<const MemoryInfo> memories, const FarRegions<OpenFile>& files)
      : memories_(memories), files_(files) {
    for (Line& line : lines_) line.tasks.reserve(kRoom);
  }

  const ChannelInfo& info() const override { return info_; }

  std::optional<Quote> quote(const Step& step) const override {
    const std::optional<Direction> direction = direction_of(step, memories_);
    return direction ? std::optional(quote_step(step, *direction)) : std::nullopt;
  }

  std::size_t room(bool urgent) const override {
    return kRoom - lines_.at(urgent ? 0 : 1).tasks.size();
  }

  void accept(std::span<Task* const> batch, bool urgent) override {
    std::vector<Task*>& tasks = lines_.at(urgent ? 0 : 1).tasks;
    tasks.insert(tasks.end(), batch.begin(), batch.end());
  }

  Activity progress(std::vector<Task*>& finished) override {
    constexpr double kTurnMicroseconds = 100;
    double spent = 0;
    for (Line& line : lines_) {
      while (!line.tasks.empty() && spent < kTurnMicroseconds) spent += advance(line, finished);
    }
    return spent > 0 ? Activity::worked : Activity::idle;
  }

  std::uint64_t commands() const override { return commands_.load(std::memory_order_relaxed); }

 private:
  /// What it holds can no longer be cancelled, so it holds little.
  static constexpr std::size_t kRoom = 8;

  struct Line {
    std::vector<Task*> tasks;
    std::optional<Shares> shares;  ///< Of the first task.
  };

  /// Runs one share, and gives its estimated time.
  double advance(Line& line, std::vector<Task*>& finished) {
    Task& task = *line.tasks.front();
    if (!line.shares) {
      const Direction direction =
          is_far(memories_[task.step->to.id].kind) ? Direction::write : Direction::read;
      line.shares.emplace(task, direction, quote_step(*task.step, direction).busy_microseconds);
      commands_.fetch_add(1, std::memory_order_relaxed);
    }
    Shares& shares = *line.shares;
    const double spent = shares.microseconds_each();
    try {
      Shuttle shuttle(*task.step, shares.direction(), files_, workshop_);
      shares.add_next(shuttle);
      shuttle.finish();
    } catch (...) {
      task.status = current_failure();
    }
    if (shares.done() || !task.status.ok()) {
      line.shares.reset();
      line.tasks.erase(line.tasks.begin());
      finished.push_back(&task);
    }
    return spent;
  }

  ChannelInfo info_{
      .name = "file", .description = "Reads and writes of files, on one worker", .blocks = true};
  std::span<const MemoryInfo> memories_;
  const FarRegions<OpenFile>& files_;
  std::array<Line, 2> lines_;  ///< The urgent one first.
  Workshop workshop_;
  std::atomic<std::uint64_t> commands_ = 0;
};

}  // namespace

std::unique_ptr<Channel> make_channel(std::span<const MemoryInfo> memories,
                                      const FarRegions<OpenFile>& files) {
  return std::make_unique<FileChannel>(memories, files);
}

}  // namespace ferry::file
