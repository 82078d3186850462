#include "harness/bench/machine.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include "harness/support/input_error.h"
#include "harness/support/team.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

std::string processor_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "an unnamed processor";
}

std::string describe(const Engine& engine) {
  utsname system{};
  uname(&system);
  const auto bytes = static_cast<std::int64_t>(engine.memories()[Engine::host().id].bytes);
  return fmt::format("{}, {} CPUs in use, {}, {} {} on {}", processor_name(), allowed_cpus().size(),
                     size_text(bytes), system.sysname, system.release, system.machine);
}

MemoryKind kind_of(Place place) {
  if (on_device(place)) return MemoryKind::device;
  if (is_remote(place)) return MemoryKind::remote;
  if (place == Place::file) return MemoryKind::file;
  return place == Place::pinned ? MemoryKind::pinned : MemoryKind::host;
}

bool is_second_device(Place place) { return on_device(place) && place != Place::device; }

}  // namespace

Machine::Machine(Setup setup, std::span<const Route> routes) : setup_(std::move(setup)) {
  bool listen = false;
  for (const Route& route : routes) {
    listen |= route.uses(is_remote);
    peer_access_ &= !route.uses(Place::second_device_apart);
  }
  start(listen);
  description_ = describe(*engine_);
}

void Machine::start(bool listen) {
  EngineOptions options{.peer_access = peer_access_, .traced_transfers = setup_.traced_transfers};
  if (!setup_.plugins.empty()) options.plugins = setup_.plugins;
  if (listen) {
    options.network = {.provider = setup_.provider,
                       .interface = setup_.provider == "shm" ? "" : setup_.interface};
  }
  try {
    engine_ = std::make_unique<Engine>(options);
  } catch (const Error& error) {
    if (!listen || error.code() != Code::unsupported) {
      throw InputError("the engine cannot start: {}", error.what());
    }
    cannot_listen_ = error.what();
    start(false);
  }
}

std::optional<std::string> Machine::lacks(const Route& route) const {
  if (route.uses(Place::pinned) && !has(Place::pinned)) return lacks(Place::pinned);
  if (auto reason = lacks(route.from)) return reason;
  return lacks(route.to);
}

std::optional<std::string> Machine::lacks(Place place) const {
  if (is_remote(place) && cannot_listen_) return "the engine cannot listen: " + *cannot_listen_;
  if (!has(place)) {
    if (is_second_device(place)) return "the machine has no second device";
    if (is_far(place)) return place == Place::file ? "the engine has no files" : "no network";
    const auto notes = engine_->notes();
    return fmt::format("the machine has no {} memory{}", on_device(place) ? "device" : "pinned",
                       notes.empty() ? "" : fmt::format(" ({})", fmt::join(notes, "; ")));
  }
  if (place == Place::remote_device) return lacks(Place::device);
  if (place == Place::second_device && !peer_access_)
    return "device1-no-peer turns peer access off";
  if (on_device(place) && engine_->extension<Driver>(memory(place)) == nullptr) {
    return "the device's plugin has no driver extension, so results could not be checked";
  }
  return {};
}

Outcome Machine::outcome(const std::string& name, const Route& route) const {
  Outcome outcome{.name = name, .route = route.name, .skipped = lacks(route)};
  if (outcome.skipped) return outcome;
  outcome.machine = description_;
  outcome.conditions = conditions(route);
  if (route.uses(on_device) || route.uses(Place::remote_device)) {
    outcome.device = info(Place::device).description;
  }
  return outcome;
}

std::string Machine::conditions(const Route& route) const {
  std::vector<std::string> parts;
  if (route.uses(is_remote)) parts.push_back("provider " + setup_.provider);
  if (route.uses(Place::remote_device))
    parts.emplace_back(setup_.no_ipc ? "no IPC" : "IPC allowed");
  if (route.uses(Place::file)) parts.emplace_back(setup_.cold ? "cold cache" : "warm cache");
  if (route.to == Place::file) parts.emplace_back(setup_.durable ? "flushed" : "not flushed");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::uint64_t Machine::commands() const {
  std::uint64_t sum = 0;
  for (const ChannelReport& channel : engine_->channels()) sum += channel.commands;
  return sum;
}

const MemoryInfo* Machine::find(Place place) const {
  if (place == Place::pinned && has(Place::device)) {
    const MemoryInfo& nearest = engine_->memories()[info(Place::device).staging.id];
    if (nearest.kind == MemoryKind::pinned) return &nearest;
  }
  int to_pass = is_second_device(place) ? 1 : 0;
  for (const MemoryInfo& memory : engine_->memories()) {
    if (memory.kind == kind_of(place) && to_pass-- == 0) return &memory;
  }
  return nullptr;
}

std::int64_t available_host_bytes() {
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (std::int64_t kib = 0; word == "MemAvailable:" && meminfo >> kib) bytes = kib * 1024;
  }
  // A container's limit, under either version of cgroups.
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::int64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

}  // namespace ferry::harness
