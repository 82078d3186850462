#include "channels/file/channels.h"

#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "channels/file/party.h"
#include "channels/file/quote.h"
#include "ferry/channel/failure.h"

namespace ferry::file {
namespace {

class Writer final : public Channel {
 public:
  Writer(std::span<const MemoryInfo> memories, const FarRegions<OpenFile>& files)
      : memories_(memories), files_(files) {
    for (Line& line : lines_) line.tasks.reserve(kRoom);
  }

  const ChannelInfo& info() const override { return info_; }

  std::optional<Quote> quote(const Step& step) const override {
    if (direction_of(step, memories_) != Direction::write) return {};
    return quote_step(step, Direction::write);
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
  /// What it holds can no longer be cancelled, so it holds only what a record's fields may need.
  static constexpr std::size_t kRoom = 32;

  struct Line {
    std::vector<Task*> tasks;
    std::optional<Party> party;  ///< Of the first few tasks.
  };

  /// Runs one share, and gives its estimated time.
  double advance(Line& line, std::vector<Task*>& finished) {
    std::optional<Party>& party = line.party;
    const auto members = [&] { return std::span(line.tasks).first(party ? party->size() : 1); };
    double microseconds = 1;
    try {
      if (!party) party.emplace(*line.tasks[0]);
      while (party->size() < line.tasks.size() && party->admit(*line.tasks[party->size()])) {
      }
      party->advance(files_, workshop_);
      microseconds += party->microseconds_a_share();
      if (!party->done()) return microseconds;
    } catch (...) {
      for (Task* task : members()) task->status = current_failure();
    }
    const std::span<Task*> ended = members();
    commands_.fetch_add(ended.size(), std::memory_order_relaxed);
    finished.insert(finished.end(), ended.begin(), ended.end());
    line.tasks.erase(line.tasks.begin(), line.tasks.begin() + std::ssize(ended));
    party.reset();
    return microseconds;
  }

  ChannelInfo info_{
      .name = "file", .description = "Writes of files, on one worker", .blocks = true};
  std::span<const MemoryInfo> memories_;
  const FarRegions<OpenFile>& files_;
  std::array<Line, 2> lines_;  ///< The urgent one first.
  Workshop workshop_;
  std::atomic<std::uint64_t> commands_ = 0;
};

}  // namespace

std::unique_ptr<Channel> make_writer(std::span<const MemoryInfo> memories,
                                     const FarRegions<OpenFile>& files) {
  return std::make_unique<Writer>(memories, files);
}

}  // namespace ferry::file
