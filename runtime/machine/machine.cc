#include "runtime/machine/machine.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "runtime/machine/built_in.h"
#include "runtime/model/refusal.h"

namespace ferry::runtime {
namespace {

std::filesystem::path library_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&library_folder), &library);
  return std::filesystem::path(library.dli_fname).parent_path();
}

}  // namespace

Machine::Machine(EngineOptions options, Services& services)
    : options_(std::move(options)), worker_places_(topology_.worker_places(options_.cores)) {
  const BuiltInPlugins built_in = built_in_plugins(options_);
  for (const PluginTable* table : built_in.linked) start(*table, services);
  if (options_.plugins) {
    for (const std::string& name : *options_.plugins) load(name, services);
  } else {
    load_optional(built_in.loadable, services);
  }
  for (const std::string& name : built_in.required) load(name, services);
}

void Machine::load_optional(std::span<const std::string> names, Services& services) {
  for (const std::string& name : names) {
    try {
      load(name, services);
    } catch (const std::exception& error) {
      notes_.push_back(name + ": " + error.what());
    }
  }
  const bool found = std::ranges::count(memories_, MemoryKind::device, &MemoryInfo::kind) != 0;
  if (options_.devices && !options_.devices->empty() && !found) {
    std::string reasons;
    for (const std::string& note : notes_) reasons += "; " + note;
    refuse<Code::unsupported>("`devices` names a GPU, but none can be used", reasons);
  }
}

void Machine::load(const std::string& name, Services& services) {
  const std::string path =
      name.find('/') == std::string::npos ? (library_folder() / name).string() : name;
  if (!std::filesystem::exists(path)) {
    refuse<Code::unsupported>("cannot load the plugin ", path,
                              ": it was not built or not installed");
  }
  // The code stays mapped: drivers leave threads and exit handlers behind.
  const std::unique_ptr<void, int (*)(void*)> library(
      dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE), dlclose);
  void* entry = library ? dlsym(library.get(), "ferry_plugin") : nullptr;
  if (entry == nullptr) refuse<Code::unsupported>("cannot load a plugin: ", dlerror());
  const PluginTable* table = reinterpret_cast<decltype(&ferry_plugin)>(entry)();
  if (table->version != kPluginVersion) {
    refuse<Code::unsupported>("the plugin ", path, " has interface version ", table->version,
                              ", but this library has version ", kPluginVersion);
  }
  start(*table, services);
}

void Machine::start(const PluginTable& table, Services& services) {
  std::unique_ptr<Plugin> plugin =
      table.create({.options = &options_,
                    .topology = topology_.handle(),
                    .host_workers = worker_places_.size(),
                    .first_memory = static_cast<std::uint32_t>(memories_.size()),
                    .services = &services});
  std::ranges::move(plugin->memories(), std::back_inserter(memories_));
  owners_.resize(memories_.size(), plugin.get());
  plugins_.push_back(std::move(plugin));
}

Plugin& Machine::owner(Memory memory) const {
  if (memory.id >= owners_.size()) {
    refuse("there is no memory ", memory.id, ": the engine has only ", owners_.size());
  }
  return *owners_[memory.id];
}

Memory Machine::locate(const void* address) const {
  for (const std::unique_ptr<Plugin>& plugin : plugins_) {
    const std::optional<Memory> memory = plugin->identify(address);
    if (memory && *memory != Memory{}) return *memory;
  }
  return {};
}

void* Machine::allocate_scratch(Memory memory, std::size_t size) const {
  if (!options_.scratch.allocate) return owner(memory).allocate(memory, size);
  void* address = options_.scratch.allocate(memories_[memory.id], size);
  if (address == nullptr) {
    refuse<Code::out_of_memory>("`scratch` gave no ", size, " bytes of ",
                                memories_[memory.id].name);
  }
  return address;
}

void Machine::free_scratch(Memory memory, void* address, std::size_t size) const {
  options_.scratch.free ? options_.scratch.free(memories_[memory.id], address, size)
                        : owner(memory).free(memory, address, size);
}

std::vector<std::unique_ptr<Channel>> Machine::make_channels() {
  std::vector<std::unique_ptr<Channel>> channels;
  for (const auto& plugin : plugins_) {
    std::ranges::move(plugin->channels(memories_), std::back_inserter(channels));
  }
  return channels;
}

}  // namespace ferry::runtime
