// A third party's plugin: one more memory, and a channel for small copies into and out of it. A
// real one would hand each task to its hardware where this calls memcpy.

#include <atomic>
#include <cstring>
#include <deque>
#include <new>

#include "ferry/channel/plugin.h"

namespace {

/// Runs the loops of a nest, from the outermost of `axes` in.
void copy(std::byte* to, const std::byte* from, std::span<const ferry::Axis> axes,
          std::size_t element) {
  if (axes.empty()) {
    std::memcpy(to, from, element);
    return;
  }
  const ferry::Axis& outer = axes.back();
  for (std::int64_t i = 0; i < outer.extent; ++i) {
    copy(to + i * outer.to, from + i * outer.from, axes.first(axes.size() - 1), element);
  }
}

class ArenaChannel final : public ferry::Channel {
 public:
  ArenaChannel(ferry::Memory arena, std::span<const ferry::MemoryInfo> memories)
      : arena_(arena), memories_(memories) {}

  const ferry::ChannelInfo& info() const override { return info_; }

  std::optional<ferry::Quote> quote(const ferry::Step& step) const override {
    const auto* pairs = std::get_if<ferry::Pairs>(&step.shape);
    if (pairs == nullptr || pairs->points.boxes || step.reduction) return {};
    if (step.from != arena_ && step.to != arena_) return {};
    if (!on_host(memories_[step.from.id].kind) || !on_host(memories_[step.to.id].kind)) return {};
    if (step.bytes > kMostBytes) return {};
    return ferry::Quote{.latency_microseconds = 0, .busy_microseconds = 0, .method = "memcpy"};
  }

  std::size_t room(bool urgent) const override { return kDepth - queues_[urgent].size(); }

  void accept(std::span<ferry::Task* const> batch, bool urgent) override {
    queues_[urgent].insert(queues_[urgent].end(), batch.begin(), batch.end());
  }

  ferry::Activity progress(std::vector<ferry::Task*>& finished) override {
    std::deque<ferry::Task*>& queue = queues_[!queues_[true].empty()];
    if (queue.empty()) return ferry::Activity::idle;
    ferry::Task* task = queue.front();
    queue.pop_front();
    for (const ferry::Nest& nest : std::get<ferry::Pairs>(task->step->shape).nests) {
      copy(task->address(nest.to), task->address(nest.from), nest.axes, nest.element);
    }
    ++commands_;
    finished.push_back(task);
    return ferry::Activity::worked;
  }

  std::uint64_t commands() const override { return commands_; }

 private:
  static constexpr std::int64_t kMostBytes = 64 << 10;  // Keeps one call of `progress` short.
  static constexpr std::size_t kDepth = 64;

  ferry::ChannelInfo info_{.name = "arena", .description = "Small copies to and from the arena"};
  ferry::Memory arena_;
  std::span<const ferry::MemoryInfo> memories_;
  std::array<std::deque<ferry::Task*>, 2> queues_;  // Ordinary tasks, then urgent ones.
  std::atomic<std::uint64_t> commands_ = 0;
};

class ArenaPlugin final : public ferry::Plugin {
 public:
  explicit ArenaPlugin(const ferry::PluginContext& context) : arena_{context.first_memory} {}

  std::vector<ferry::MemoryInfo> memories() const override {
    return {{.memory = arena_, .kind = ferry::MemoryKind::host, .name = "arena"}};
  }
  std::vector<std::unique_ptr<ferry::Channel>> channels(
      std::span<const ferry::MemoryInfo> all) override {
    std::vector<std::unique_ptr<ferry::Channel>> made;
    made.push_back(std::make_unique<ArenaChannel>(arena_, all));
    return made;
  }
  void* allocate(ferry::Memory, std::size_t size) override {
    if (void* address = operator new(size, kAlignment, std::nothrow)) return address;
    throw ferry::Error(ferry::Code::out_of_memory,
                       "the arena has no " + std::to_string(size) + " bytes");
  }
  void free(ferry::Memory, void* address, std::size_t) noexcept override {
    operator delete(address, kAlignment);
  }

 private:
  static constexpr std::align_val_t kAlignment{256};

  ferry::Memory arena_;
};

}  // namespace

const ferry::PluginTable* ferry_plugin() {
  static constexpr ferry::PluginTable kTable{
      .name = "arena",
      .create = [](const ferry::PluginContext& context) -> std::unique_ptr<ferry::Plugin> {
        return std::make_unique<ArenaPlugin>(context);
      }};
  return &kTable;
}
