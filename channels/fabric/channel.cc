#include "channels/fabric/channel.h"

namespace ferry::fabric {
namespace {

class FabricChannel final : public Channel {
 public:
  explicit FabricChannel(std::shared_ptr<Node> node)
      : node_(std::move(node)),
        surroundings_(node_->errands().surroundings()),
        copies_at_once_(node_->provider().is_shared_memory()),
        info_{.name = "fabric",
              .description = "libfabric, with " + node_->provider().name() + " on " +
                             node_->provider().info().domain_attr->name,
              .pci_address = node_->provider().pci_address()} {}

  const ChannelInfo& info() const override { return info_; }

  std::optional<Quote> quote(const Step& step) const override {
    return fabric::quote(step, surroundings_);
  }

  bool run_at_once(Task& task) override {
    const Step& step = *task.step;
    const auto* pairs = std::get_if<Pairs>(&step.shape);
    if (!copies_at_once_ || step.bytes > kTuning.at_once_bytes || pairs == nullptr ||
        step.reduction || pairs->nests[0].element != step.bytes || pairs->points.boxes) {
      return false;
    }
    const bool gets = step.to != node_->remote();
    const Nest& nest = pairs->nests[0];
    const std::byte* far = task.address(gets ? nest.from : nest.to);
    const std::span near(task.address(gets ? nest.to : nest.from), step.bytes);
    const std::shared_ptr<Import> region = node_->imports.by_address().find(far);
    const Hub::Entry entry(*node_, std::try_to_lock);
    if (!entry || !region || !region->is_usable()) return false;
    if (region->client->copy_at_once(*region, far - region->range.begin(), near, gets)) return true;
    // An owner that was too slow may still write what it was handed.
    task.status = {Code::ok, {}, !gets};
    return false;
  }

  /// Each peer has a line of its own here. One limit for all would let a silent peer use it up.
  std::size_t room(bool /*urgent*/) const override { return SIZE_MAX; }

  void accept(std::span<Task* const> batch, bool urgent) override {
    const Hub::Entry entry(*node_);
    node_->errands().start(batch, urgent);
    busy_.store(true, std::memory_order_relaxed);
  }

  Activity progress(std::vector<Task*>& finished) override {
    if (!busy_.load(std::memory_order_relaxed)) return Activity::idle;
    const bool worked = node_->try_turn([&] {
      node_->errands().collect(finished);
      busy_.store(!node_->errands().empty(), std::memory_order_relaxed);
    });
    return worked ? Activity::worked : Activity::waiting;
  }

  std::uint64_t commands() const override { return node_->commands(); }

 private:
  std::shared_ptr<Node> node_;
  Surroundings surroundings_;
  bool copies_at_once_;
  ChannelInfo info_;
  std::atomic<bool> busy_ = false;
};

}  // namespace

std::unique_ptr<Channel> make_channel(std::shared_ptr<Node> node) {
  return std::make_unique<FabricChannel>(std::move(node));
}

}  // namespace ferry::fabric
