#include "channels/hip/channel.h"

#include <utility>

#include "channels/hip/pipeline.h"
#include "channels/hip/quote.h"
#include "channels/hip/workspace.h"

namespace ferry::hip {
namespace {

class HipChannel final : public Channel {
 public:
  HipChannel(std::string name, Device& device, const std::atomic<bool>& aliases, Mappings& mappings)
      : info_{.name = std::move(name),
              .description = device.model(),
              .in_order = true,
              .pci_address = device.pci_address()},
        device_(device),
        state_(std::make_unique<State>(device, aliases, mappings)) {}

  ~HipChannel() override {
    if (device_.used()) device_.within([&] { state_.reset(); });
  }
  HipChannel(const HipChannel&) = delete;
  HipChannel& operator=(const HipChannel&) = delete;

  const ChannelInfo& info() const override { return info_; }
  std::optional<Quote> quote(const Step& step) const override { return quote_step(device_, step); }
  std::size_t room(bool urgent) const override { return state_->pipeline(urgent).room(); }

  void accept(std::span<Task* const> batch, bool urgent) override {
    state_->pipeline(urgent).accept(batch);
  }

  Activity progress(std::vector<Task*>& finished) override {
    const bool urgent_worked = state_->urgent.progress(finished);
    if (state_->normal.progress(finished) || urgent_worked) return Activity::worked;
    return state_->urgent.empty() && state_->normal.empty() ? Activity::idle : Activity::waiting;
  }

  std::uint64_t commands() const override { return state_->workspace.commands(); }

 private:
  /// It calls the driver only once it is given a task.
  struct State {
    State(Device& device, const std::atomic<bool>& aliases, Mappings& mappings)
        : workspace(device, aliases, mappings) {}
    Pipeline& pipeline(bool is_urgent) { return is_urgent ? urgent : normal; }

    Workspace workspace;
    Pipeline normal{workspace, false};
    Pipeline urgent{workspace, true};
  };

  ChannelInfo info_;
  Device& device_;
  std::unique_ptr<State> state_;
};

}  // namespace

std::unique_ptr<Channel> make_channel(std::string name, Device& device,
                                      const std::atomic<bool>& aliases, Mappings& mappings) {
  return std::make_unique<HipChannel>(std::move(name), device, aliases, mappings);
}

}  // namespace ferry::hip
