#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ferry/channel/channel.h"
#include "ferry/channel/step_parts.h"

namespace ferry::runtime {

/// The machine as the planner sees it. It only asks channels for their names and quotes.
struct Catalog {
  std::span<const MemoryInfo> memories;
  std::vector<const Channel*> channels;
  std::int64_t staging_bytes = 0;
  std::int64_t snapshot_bytes = 0;

  const MemoryInfo& operator[](Memory memory) const { return memories[memory.id]; }
  bool on_device(Memory memory) const { return (*this)[memory].kind == MemoryKind::device; }
  bool on_host(Memory memory) const { return ferry::on_host((*this)[memory].kind); }
  bool is_far(Memory memory) const { return ferry::is_far((*this)[memory].kind); }
  /// Whether one processor reaches both memories at full speed.
  bool near(Memory a, Memory b) const { return a == b ? !is_far(a) : on_host(a) && on_host(b); }
  /// Where the indices and snapshots for work on a memory belong.
  Memory workplace(Memory memory) const { return is_far(memory) ? Memory{} : memory; }
};

/// Temporary bytes, whose address goes in `slot`. A list holds at most one for each memory.
struct Scratch {
  Memory memory;
  std::int64_t bytes = 0;
  std::uint32_t slot = 0;
};

struct PlannedStep {
  Step step;
  std::size_t channel = 0;
  Quote quote;
};

/// Steps that may run at the same time.
struct Stage {
  std::vector<PlannedStep> steps;
  bool reads_callers_data = false;
};

/// Stages that run one after another, through staging of their own.
struct Leg {
  std::vector<Scratch> staging{};
  std::vector<Stage> stages{};
  /// Whether it waits for all the legs before it. Otherwise legs overlap.
  bool after_previous = false;
  /// Whether one thread runs all of its stages; see `Quote::solo_bytes`.
  bool solo = false;
};

/// What the planner makes of a request. Its slots are those of the request, then one for
/// `constants`, then those of its scratch.
struct Plan {
  std::int64_t bytes = 0;
  std::uint32_t constants_slot = 0;
  std::uint32_t slot_count = 0;
  std::vector<std::byte> constants;
  std::vector<Scratch> snapshots;
  std::vector<Leg> legs;
  /// Steps that move data only notice bad indices, in whatever order is fastest. If they do, this
  /// counts them and finds the first; see `in_domain_order`.
  std::optional<Leg> diagnosis;
  /// Set if the plan is this one step, on the request's slots alone.
  const PlannedStep* only_step = nullptr;
  std::size_t footprint = 0;  ///< Roughly the memory that the plan holds.

  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;
};

std::string to_text(const Plan& plan, const Catalog& catalog);
/// The memories that the data passes through, by the plan's last leg.
std::string route_text(const Plan& plan, const Catalog& catalog);

}  // namespace ferry::runtime
