// A make-believe device whose channel moves nothing. It reports success for copies, and failure
// for fills, so that the harness has a wrong result and a failed transfer to find.

#include <cstring>
#include <new>

#include "ferry/channel/plugin.h"
#include "ferry/driver.h"

namespace ferry {
namespace {

constexpr std::align_val_t kAlignment{256};

class IdleChannel : public Channel {
 public:
  explicit IdleChannel(Memory memory) : memory_(memory) {}

  const ChannelInfo& info() const override { return info_; }
  std::optional<Quote> quote(const Step& step) const override {
    if (step.to != memory_) return {};
    return Quote{.method = "nothing"};
  }
  std::size_t room(bool /*urgent*/) const override { return 16; }
  void accept(std::span<Task* const> batch, bool /*urgent*/) override {
    for (Task* task : batch) {
      if (std::holds_alternative<Fill>(task->step->shape)) {
        task->status = {Code::device_error, "fills are broken"};
      }
      accepted_.push_back(task);
    }
  }
  Activity progress(std::vector<Task*>& finished) override {
    if (accepted_.empty()) return Activity::idle;
    finished.insert(finished.end(), accepted_.begin(), accepted_.end());
    accepted_.clear();
    return Activity::worked;
  }
  std::uint64_t commands() const override { return 0; }

 private:
  Memory memory_;
  ChannelInfo info_{.name = "faulty", .description = "moves nothing"};
  std::vector<Task*> accepted_;
};

class FaultyPlugin : public Plugin, public Driver {
 public:
  explicit FaultyPlugin(const PluginContext& context) : memory_{context.first_memory} {}

  std::vector<MemoryInfo> memories() const override {
    return {{.memory = memory_,
             .kind = MemoryKind::device,
             .name = "faulty",
             .description = "a faulty stand-in",
             .bytes = std::uint64_t{1} << 20,
             .number = 0}};
  }
  std::vector<std::unique_ptr<Channel>> channels(std::span<const MemoryInfo> /*all*/) override {
    std::vector<std::unique_ptr<Channel>> channels;
    channels.push_back(std::make_unique<IdleChannel>(memory_));
    return channels;
  }
  void* allocate(Memory /*memory*/, std::size_t size) override {
    return ::operator new(size, kAlignment);
  }
  void free(Memory /*memory*/, void* address, std::size_t /*size*/) noexcept override {
    ::operator delete(address, kAlignment);
  }
  void* extension(Memory /*memory*/, std::string_view name) override {
    return name == Driver::kName ? static_cast<Driver*>(this) : nullptr;
  }

  void copy(void* to, const void* from, std::size_t size) override { std::memcpy(to, from, size); }
  /// It is asked only for contiguous ones.
  void copy(std::span<const Block> blocks) override {
    for (const Block& block : blocks) copy(block.to, block.from, block.width);
  }
  void fill(void* to, std::byte value, std::size_t size) override {
    std::memset(to, std::to_integer<int>(value), size);
  }

 private:
  Memory memory_;
};

std::unique_ptr<Plugin> create(const PluginContext& context) {
  return std::make_unique<FaultyPlugin>(context);
}

}  // namespace
}  // namespace ferry

const ferry::PluginTable* ferry_plugin() {
  static constexpr ferry::PluginTable kTable{.name = "faulty", .create = ferry::create};
  return &kTable;
}
