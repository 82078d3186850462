#include "harness/bench/machine.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <limits>

namespace ferry::harness {

std::optional<std::string> Machine::lacks(const Route& route) const {
  for (const Place place : {Place::device, Place::pinned}) {
    if (!route.uses(place) || has(place)) continue;
    const auto notes = engine_.notes();
    return fmt::format("the machine has no {} memory{}",
                       place == Place::device ? "device" : "pinned",
                       notes.empty() ? "" : fmt::format(" ({})", fmt::join(notes, "; ")));
  }
  if (route.uses(Place::device) && engine_.extension<Driver>(memory(Place::device)) == nullptr) {
    return "the device's plugin has no driver extension, so results could not be checked";
  }
  return {};
}

Outcome Machine::outcome(const std::string& name, const Route& route) const {
  Outcome outcome{.name = name, .route = route.name, .skipped = lacks(route)};
  if (!outcome.skipped && route.uses(Place::device)) {
    outcome.device = info(Place::device).description;
  }
  return outcome;
}

std::uint64_t Machine::commands() const {
  std::uint64_t sum = 0;
  for (const ChannelReport& channel : engine_.channels()) sum += channel.commands;
  return sum;
}

const MemoryInfo* Machine::find(Place place) const {
  if (place == Place::pinned && has(Place::device)) {
    const MemoryInfo& nearest = engine_.memories()[info(Place::device).staging.id];
    if (nearest.kind == MemoryKind::pinned) return &nearest;
  }
  MemoryKind kind = MemoryKind::host;
  if (place == Place::pinned) kind = MemoryKind::pinned;
  if (place == Place::device) kind = MemoryKind::device;
  for (const MemoryInfo& memory : engine_.memories()) {
    if (memory.kind == kind) return &memory;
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
