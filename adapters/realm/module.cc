// How Realm finds the channel, and how a program finds the module.

#include <realm.h>
#include <realm/cmdline.h>
#include <realm/module.h>
#include <realm/module_config.h>

#include "adapters/realm/channel.h"
#include "ferry/realm.h"

namespace ferry::realm {
namespace {

constexpr const char* kName = "ferry";

class Config final : public Realm::ModuleConfig {
 public:
  Config() : ModuleConfig(kName) {}

  void configure_from_cmdline(std::vector<std::string>& arguments) override {
    Realm::CommandLineParser parser;
    parser.add_option_bool("-ferry:off", off_).add_option_string("-ferry:plugin", plugin_);
    // Realm loads these from a copy of the arguments, and would then stop at the originals.
    std::string loaded;
    parser.add_option_string("-ll:module", loaded);
    if (!parser.parse_command_line(arguments)) {
      Realm::Logger(kName).error() << "-ferry:plugin needs the name of a file";
    }
  }

  bool off() const { return off_; }
  EngineOptions engine_options() const {
    if (plugin_.empty()) return {};
    return {.plugins = std::vector{plugin_}};
  }

 private:
  bool off_ = false;
  std::string plugin_;
};

class Module final : public Realm::Module {
 public:
  explicit Module(EngineOptions options) : Realm::Module(kName), options_(std::move(options)) {}

  static Realm::ModuleConfig* create_module_config(Realm::RuntimeImpl* runtime) {
    return runtime->get_module_config(kName) == nullptr ? new Config() : nullptr;
  }

  static Realm::Module* create_module(Realm::RuntimeImpl* runtime) {
    const auto& config = static_cast<const Config&>(*runtime->get_module_config(kName));
    return config.off() ? nullptr : new Module(config.engine_options());
  }

  static Channel& channel() {
    const auto* module = Realm::get_runtime() != nullptr
                             ? Realm::Runtime::get_runtime().get_module<Module>(kName)
                             : nullptr;
    if (module == nullptr || module->channel_ == nullptr) {
      throw Error(Code::unsupported, "Realm is not running with Ferry's module");
    }
    return *module->channel_;
  }

  void create_dma_channels(Realm::RuntimeImpl* runtime) override {
    try {
      channel_ = new Channel(*runtime, options_);
      runtime->add_dma_channel(channel_);
    } catch (const Error& error) {
      Realm::Logger(kName).error() << "all transfers are left to Realm: " << error.what();
    }
  }

 private:
  EngineOptions options_;
  Channel* channel_ = nullptr;  ///< Realm owns it.
};

/// Realm creates modules only after it has loaded them all. So this serves however the code got
/// here: linked, preloaded or named by `-ll:module`.
Realm::ModuleRegistrar::StaticRegistration<Module> registration;

}  // namespace

Counters counters() { return Module::channel().counters(); }
Engine& engine() { return Module::channel().engine(); }

}  // namespace ferry::realm

// What Realm looks for in a file that it loads.
extern "C" {
extern const char realm_module_version[] = REALM_VERSION;

Realm::ModuleConfig* create_realm_module_config(Realm::RuntimeImpl* runtime) {
  return ferry::realm::Module::create_module_config(runtime);
}

Realm::Module* create_realm_module(Realm::RuntimeImpl* /*runtime*/) { return nullptr; }
}
