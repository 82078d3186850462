#include "tests/runtime/manual_plugin.h"

#include <cstring>
#include <new>

#include "ferry/channel/plugin.h"

namespace ferry::test {
namespace {

const Nest& nest_of(const Task& task) { return std::get<Pairs>(task.step->shape).nests[0]; }

class ManualChannel final : public Channel {
 public:
  ManualChannel(Manual& controls, Memory memory) : controls_(controls), memory_(memory) {}

  const ChannelInfo& info() const override { return info_; }
  std::optional<Quote> quote(const Step& step) const override {
    ++controls_.quotes;
    const auto* pairs = std::get_if<Pairs>(&step.shape);
    const bool contiguous = pairs != nullptr && !pairs->points.boxes && !step.reduction &&
                            pairs->nests.size() == 1 && pairs->nests[0].axes.empty();
    if (!contiguous || (step.from != memory_ && step.to != memory_)) return {};
    return Quote{1, 1, "memcpy"};
  }
  bool run_at_once(Task& task) override {
    if (controls_.gives_up) task.status = {Code::ok, {}, true};
    return false;
  }
  std::size_t room(bool /*urgent*/) const override { return controls_.room; }

  void accept(std::span<Task* const> batch, bool /*urgent*/) override {
    const std::lock_guard guard(controls_.mutex);
    // It takes the whole batch or, if memory runs out, none of it.
    controls_.accepted.reserve(controls_.accepted.size() + batch.size());
    tasks_.reserve(tasks_.size() + batch.size());
    controls_.batches.push_back(batch.size());
    for (Task* task : batch) {
      controls_.accepted.push_back(task->address(nest_of(*task).to));
      tasks_.push_back(task);
    }
  }

  Activity progress(std::vector<Task*>& finished) override {
    if (tasks_.empty()) return Activity::idle;
    if (!controls_.running) return Activity::waiting;
    bool failed = false;
    for (Task* task : std::exchange(tasks_, {})) {
      const Nest& nest = nest_of(*task);
      if (failed && task->ordered) {
        task->status = {Code::cancelled, "skipped"};
      } else if (task->address(nest.to) == controls_.poisoned) {
        task->status = {Code::device_error, "poisoned"};
        failed = true;
      } else {
        std::memcpy(task->address(nest.to), task->address(nest.from),
                    static_cast<std::size_t>(nest.element));
      }
      finished.push_back(task);
    }
    return Activity::worked;
  }

  std::uint64_t commands() const override { return 0; }

 private:
  ChannelInfo info_{.name = "manual", .in_order = true};
  Manual& controls_;
  Memory memory_;
  std::vector<Task*> tasks_;
};

class ManualPlugin final : public Plugin {
 public:
  explicit ManualPlugin(const PluginContext& context) : memory_{context.first_memory} {
    controls_.services = context.services;
  }

  std::vector<MemoryInfo> memories() const override {
    return {{.memory = memory_, .kind = MemoryKind::device, .name = "pretend"}};
  }
  std::vector<std::unique_ptr<Channel>> channels(std::span<const MemoryInfo> /*all*/) override {
    std::vector<std::unique_ptr<Channel>> made;
    made.push_back(std::make_unique<ManualChannel>(controls_, memory_));
    return made;
  }
  void* allocate(Memory /*memory*/, std::size_t size) override {
    void* bytes = operator new(size, kAlignment);
    ++controls_.allocations;
    return std::memset(bytes, 0, size);
  }
  void free(Memory /*memory*/, void* address, std::size_t /*size*/) noexcept override {
    --controls_.allocations;
    operator delete(address, kAlignment);
  }
  void* extension(Memory /*memory*/, std::string_view name) override {
    return name == Manual::kName ? &controls_ : nullptr;
  }

 private:
  static constexpr std::align_val_t kAlignment{256};

  Memory memory_;
  Manual controls_;
};

}  // namespace
}  // namespace ferry::test

const ferry::PluginTable* ferry_plugin() {
  static const ferry::PluginTable kTable{
      .name = "manual",
      .create = [](const ferry::PluginContext& context) -> std::unique_ptr<ferry::Plugin> {
        return std::make_unique<ferry::test::ManualPlugin>(context);
      }};
  return &kTable;
}
