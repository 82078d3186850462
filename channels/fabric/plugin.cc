#include "ferry/channel/plugin.h"

#include "channels/fabric/channel.h"
#include "channels/fabric/network.h"

namespace ferry::fabric {
namespace {

class FabricPlugin final : public Plugin {
 public:
  explicit FabricPlugin(const PluginContext& context)
      : node_(std::make_shared<Node>(context)), network_(node_) {}
  ~FabricPlugin() override { node_->stop(); }

  std::vector<MemoryInfo> memories() const override {
    return {{.memory = node_->remote(),
             .kind = MemoryKind::remote,
             .name = "remote",
             .description = "Every region imported from another engine"}};
  }

  std::vector<std::unique_ptr<Channel>> channels(std::span<const MemoryInfo> all) override {
    node_->start(all);
    std::vector<std::unique_ptr<Channel>> made;
    made.push_back(make_channel(node_));
    return made;
  }

  void* allocate(Memory /*memory*/, std::size_t /*size*/) override {
    throw Error(Code::unsupported, "remote memory comes only from Network::import_region");
  }
  void free(Memory /*memory*/, void* /*address*/, std::size_t /*size*/) noexcept override {}

  std::optional<Memory> identify(const void* address) const override {
    const bool found =
        node_->imports.by_address().find(static_cast<const std::byte*>(address)) != nullptr;
    return found ? std::optional(node_->remote()) : std::nullopt;
  }
  void* extension(Memory /*memory*/, std::string_view name) override {
    return name == Network::kName ? static_cast<Network*>(&network_) : nullptr;
  }

  bool progress() override { return node_->help(); }
  void stop() noexcept override { node_->stop(); }

 private:
  std::shared_ptr<Node> node_;
  FabricNetwork network_;
};

std::unique_ptr<Plugin> create(const PluginContext& context) {
  return std::make_unique<FabricPlugin>(context);
}

}  // namespace
}  // namespace ferry::fabric

const ferry::PluginTable* ferry_plugin() {
  static constexpr ferry::PluginTable kTable{.name = "fabric", .create = ferry::fabric::create};
  return &kTable;
}
