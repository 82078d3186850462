#include "runtime/planner/router.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/model/refusal.h"
#include "runtime/planner/shapes.h"
#include "runtime/planner/staging.h"
#include "runtime/planner/tuning.h"

namespace ferry::runtime {
namespace {

constexpr std::int64_t kMostChunks = std::int64_t{1} << 20;

std::int64_t source_bytes(std::span<const Strand> strands) {
  std::int64_t bytes = 0;
  for (const Strand& strand : strands) bytes += strand.source_bytes();
  return bytes;
}

bool is_contiguous(const Strand& strand) {
  return strand.nest.axes.empty() && !strand.points.boxes && !strand.indirect();
}

std::int64_t most_bytes(std::span<const Stage> stages) {
  std::int64_t most = INT64_MAX;
  for (const Stage& stage : stages) {
    for (const PlannedStep& step : stage.steps) most = std::min(most, step.quote.most_bytes);
  }
  return most;
}

/// The size of the chunks in which one thread should run both stages of a leg, or 0. Shapes
/// other than pairs take longer than the link does, and are worth sharing.
std::int64_t solo_bytes(const Leg& leg) {
  if (leg.stages.size() != 2) return 0;
  std::int64_t bytes = 0;
  for (const Stage& stage : leg.stages) {
    for (const PlannedStep& planned : stage.steps) {
      if (!std::holds_alternative<Pairs>(planned.step.shape)) return 0;
      bytes = std::max(bytes, planned.quote.solo_bytes);
    }
  }
  return bytes;
}

/// The time of stages that run as a pipeline of `chunks`: the busiest channel sets the pace.
double microseconds(std::span<const Stage> stages, double chunks, std::size_t channel_count) {
  std::vector<double> busy(channel_count);
  double latency = kTuning.handoff_microseconds * static_cast<double>(stages.size() - 1);
  double total = 0;
  for (const Stage& stage : stages) {
    latency += stage.steps[0].quote.latency_microseconds;
    for (const PlannedStep& step : stage.steps) {
      busy[step.channel] += step.quote.busy_microseconds;
      total += step.quote.busy_microseconds;
    }
  }
  const double pace = std::ranges::max(busy);
  const double charged = std::min(1 / std::max(chunks, 1.0) + kTuning.hidden_stage_charge, 1.0);
  return latency + pace + (total - pace) * charged;
}

/// For how long the stages occupy the host's cores.
double host_microseconds(std::span<const Stage> stages, const Catalog& catalog) {
  double total = 0;
  for (const Stage& stage : stages) {
    for (const PlannedStep& step : stage.steps) {
      if (catalog.channels[step.channel]->info().concurrent) total += step.quote.busy_microseconds;
    }
  }
  return total;
}

}  // namespace

struct Router::Detour {
  std::vector<Memory> through;
  Packing packing;
};

struct Router::Choice {
  std::optional<Detour> detour{};  ///< The best one.
  bool direct = true;              ///< Whether to go without it where the channels allow.
  bool whole = true;               ///< Likewise, whether to go without chunks.
  std::int64_t chunk = 0;
};

std::optional<Stage> Router::assign(Strands strands) const {
  Stage stage;
  for (Step& step : shape(std::move(strands))) {
    step.transfer_bytes = transfer_bytes_;
    step.shared = step.reduction && !exclusive_;
    PlannedStep planned{std::move(step), 0, {std::numeric_limits<double>::infinity()}};
    bool taken = false;
    for (std::size_t channel = 0; channel < catalog_.channels.size(); ++channel) {
      const std::optional<Quote> quote = catalog_.channels[channel]->quote(planned.step);
      if (quote && quote->latency_microseconds + quote->busy_microseconds <
                       planned.quote.latency_microseconds + planned.quote.busy_microseconds) {
        planned.channel = channel;
        planned.quote = *quote;
        taken = true;
      }
    }
    if (!taken) return {};
    stage.steps.push_back(std::move(planned));
  }
  return stage;
}

std::optional<Leg> Router::leg_through(const Detour& detour,
                                       std::span<const Strand> strands) const {
  std::vector<Depot> depots;
  for (const Memory memory : detour.through) {
    depots.push_back({memory, first_staging_slot_ + static_cast<std::uint32_t>(depots.size())});
  }
  Staged staged;
  for (const Strand& strand : strands) {
    staged.add(strand, detour.packing, depots.front(), depots.back());
  }
  std::vector<Strands> hops{std::move(staged.packs)};
  for (std::size_t i = 1; i < depots.size(); ++i) {
    const Nest all{.from = {depots[i - 1].slot}, .to = {depots[i].slot}, .element = staged.bytes};
    hops.push_back({{.nest = all, .from = depots[i - 1].memory, .to = depots[i].memory}});
  }
  hops.push_back(std::move(staged.unpacks));

  Leg leg;
  for (const Depot& depot : depots) leg.staging.push_back({depot.memory, staged.bytes, depot.slot});
  for (Strands& hop : hops) {
    std::optional<Stage> stage = assign(std::move(hop));
    if (!stage) return {};
    leg.stages.push_back(std::move(*stage));
  }
  const bool puts = catalog_.on_host(strands[0].from);
  leg.solo = (puts || catalog_.on_host(strands[0].to)) && solo_bytes(leg) != 0;
  // What one thread packs and then sends should not be written past its caches.
  if (leg.solo && puts) {
    for (PlannedStep& planned : leg.stages[0].steps) {
      planned.step.transfer_bytes = std::min(transfer_bytes_, kTuning.largest_chunk_bytes);
    }
  }
  return leg;
}

Router::Choice Router::choose(std::span<const Strand> strands) const {
  const Memory from = strands[0].from;
  const Memory to = strands[0].to;
  if (catalog_.near(from, to) || (strands[0].value_size != 0 && catalog_.is_far(to))) return {};

  const std::int64_t total = source_bytes(strands);
  const std::int64_t chunk = std::min(
      std::clamp(total / kTuning.chunks, kTuning.smallest_chunk_bytes, kTuning.largest_chunk_bytes),
      catalog_.staging_bytes / 4);
  const std::span sample = strands.first(std::min(strands.size(), kTuning.sampled_strands));
  const double chunks = static_cast<double>(source_bytes(sample)) / static_cast<double>(chunk);
  const std::size_t channels = catalog_.channels.size();
  double direct_time = std::numeric_limits<double>::infinity();
  std::int64_t most_direct = INT64_MAX;
  if (const std::optional<Stage> direct = assign({sample.begin(), sample.end()})) {
    most_direct = most_bytes({&*direct, 1});
    const bool obvious =
        total <= kTuning.always_direct_bytes || (strands.size() == 1 && is_contiguous(strands[0]));
    if (obvious && total <= most_direct && sample.size() == strands.size()) return {};
    direct_time = obvious ? 0 : microseconds({&*direct, 1}, 1, channels);
  }

  // Pack on the source's device, pass through the host, unpack on the destination's: any of them.
  const std::array stops{from, catalog_[catalog_.on_device(to) ? to : from].staging, to};
  const unsigned possible =
      (catalog_.on_device(from) ? 1 : 0) | 2 | (catalog_.on_device(to) ? 4 : 0);
  const bool device_can_do_all =
      std::isfinite(direct_time) && (catalog_.on_device(from) || catalog_.on_device(to));
  const double margin = device_can_do_all ? kTuning.slow_host_margin : 1;
  Choice best{.chunk = chunk};
  double best_time = std::numeric_limits<double>::infinity();
  for (unsigned chosen = 1; chosen < 1U << stops.size(); ++chosen) {
    if ((chosen & ~possible) != 0) continue;
    for (const Packing packing : {Packing::source_order, Packing::destination_order}) {
      Detour detour{{}, packing};
      for (std::size_t i = 0; i < stops.size(); ++i) {
        if ((chosen >> i & 1) != 0) detour.through.push_back(stops.at(i));
      }
      const std::optional<Leg> leg = leg_through(detour, sample);
      if (!leg) continue;
      const double time = std::max(microseconds(leg->stages, chunks, channels),
                                   margin * host_microseconds(leg->stages, catalog_));
      if (time < best_time) {
        best_time = time;
        best = {std::move(detour), false, false, std::min(chunk, most_bytes(leg->stages))};
        if (leg->solo) best.chunk = std::min(best.chunk, solo_bytes(*leg));
      }
    }
  }
  if (direct_time <= best_time) {
    best.direct = true;
    best.whole = total <= most_direct;
    best.chunk = std::min(best.chunk, most_direct);
  }
  return best;
}

void Router::refuse_route(Memory from, Memory to, const ReductionTable* reduction) const {
  refuse<Code::unsupported>("no channel ", reduction ? "runs the reduction \"" : "moves data",
                            reduction ? reduction->name + '"' : "", " from ", catalog_[from].name,
                            " to ", catalog_[to].name,
                            reduction && !reduction->built_in && catalog_.on_device(to)
                                ? "; make it with ferry::device::reduction to use it on a GPU"
                                : "");
}

void Router::route_between_two_memories(Strands strands, std::vector<Leg>& legs) const {
  const Memory from = strands[0].from;
  const Memory to = strands[0].to;
  const std::shared_ptr<const ReductionTable> reduction = strands[0].reduction;
  Choice choice = choose(strands);
  if (choice.whole) {
    // Only the sample is known to go directly, so a detour may yet need the strands.
    if (std::optional<Stage> stage = assign(choice.detour ? strands : std::exchange(strands, {}))) {
      legs.emplace_back().stages.push_back(std::move(*stage));
      return;
    }
    if (!choice.detour) refuse_route(from, to, reduction.get());
  }

  // A plan lists its chunks.
  if (const std::int64_t bytes = source_bytes(strands); bytes / choice.chunk > kMostChunks) {
    refuse<Code::limit_exceeded>("the transfer's ", bytes, " bytes would take more than ",
                                 kMostChunks, " chunks of ", choice.chunk, "; submit it in parts");
  }
  Strands gathered;
  std::int64_t gathered_bytes = 0;
  const auto flush = [&] {
    std::optional<Leg> leg;
    if (std::optional<Stage> stage = choice.direct ? assign(gathered) : std::nullopt) {
      leg.emplace().stages.push_back(std::move(*stage));
    } else if (choice.detour) {
      leg = leg_through(*choice.detour, gathered);
    }
    if (!leg) refuse_route(from, to, reduction.get());
    leg->after_previous = gathered[0].last_wins();
    legs.push_back(std::move(*leg));
    gathered.clear();
    gathered_bytes = 0;
  };
  const bool far_source = catalog_.is_far(from);
  const Favour favour = far_source == catalog_.is_far(to) ? Favour::neither
                        : far_source                      ? Favour::source
                                                          : Favour::destination;
  split(strands, choice.chunk, favour, [&](const Strands& more) {
    const std::int64_t bytes = source_bytes(more);
    if (!gathered.empty() && (gathered_bytes + bytes > choice.chunk || more[0].last_wins()))
      flush();
    gathered.insert(gathered.end(), more.begin(), more.end());
    gathered_bytes += bytes;
  });
  flush();
}

void Router::route(Strands strands, std::vector<Leg>& legs) const {
  // A fill needs no route, but it has the same two memories as a copy within a far one, which does.
  const auto way = [&](const Strand& strand) {
    return std::tuple(strand.from, strand.to, strand.value_size != 0 && catalog_.is_far(strand.to));
  };
  while (!strands.empty()) {
    const auto elsewhere = [&, first = way(strands[0])](const Strand& strand) {
      return way(strand) != first;
    };
    Strands rest;
    std::ranges::copy_if(strands, std::back_inserter(rest), elsewhere);
    std::erase_if(strands, elsewhere);
    route_between_two_memories(std::exchange(strands, std::move(rest)), legs);
  }
}

}  // namespace ferry::runtime
