#pragma once

#include <cstdint>
#include <vector>

#include "runtime/planner/plan.h"
#include "runtime/planner/strand.h"

namespace ferry::runtime {

/// Chooses channels and routes by their quotes.
class Router {
 public:
  /// A route passes through at most this many staging buffers, with a slot each.
  static constexpr std::uint32_t kStagingSlots = 3;

  Router(const Catalog& catalog, std::uint32_t first_staging_slot, std::int64_t transfer_bytes,
         bool exclusive)
      : catalog_(catalog),
        first_staging_slot_(first_staging_slot),
        transfer_bytes_(transfer_bytes),
        exclusive_(exclusive) {}

  /// Adds legs that run the strands. Refuses strands for which there is no route.
  void route(Strands strands, std::vector<Leg>& legs) const;

 private:
  struct Detour;
  struct Choice;

  /// Nothing if every channel declines some step.
  std::optional<Stage> assign(Strands strands) const;
  std::optional<Leg> leg_through(const Detour& detour, std::span<const Strand> strands) const;
  Choice choose(std::span<const Strand> strands) const;
  [[noreturn]] void refuse_route(Memory from, Memory to, const ReductionTable* reduction) const;
  void route_between_two_memories(Strands strands, std::vector<Leg>& legs) const;

  const Catalog& catalog_;
  std::uint32_t first_staging_slot_;
  std::int64_t transfer_bytes_;
  bool exclusive_;
};

}  // namespace ferry::runtime
