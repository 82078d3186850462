#include "runtime/planner/explanation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>

#include "runtime/model/arithmetic.h"
#include "runtime/model/parts.h"
#include "runtime/model/refusal.h"
#include "runtime/planner/planner.h"

namespace ferry::runtime {
namespace {

/// Below these sizes, a run or a box costs more than its bytes do.
constexpr std::int64_t kShortRun = 64;
constexpr std::int64_t kShortRunInFile = 4096;
constexpr std::int64_t kSmallBox = 1024;

std::string counted(std::size_t count, std::string_view noun, std::string_view ending = "s") {
  return text(count, ' ', noun, count == 1 ? "" : ending);
}

template <std::size_t Count>
std::string scaled(double value, double step, const std::array<const char*, Count>& units) {
  std::size_t unit = 0;
  for (; value >= step && unit + 1 < Count; ++unit) value /= step;
  return text(std::setprecision(value < 100 ? 2 : 4), value < 100 ? value : std::round(value), ' ',
              units.at(unit));
}
std::string size_text(std::int64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB"});
}
std::string time_text(double microseconds) {
  return scaled(microseconds, 1000, std::array{"us", "ms", "s"});
}

/// Like steps, summed over the whole plan.
struct Hop {
  const PlannedStep* first;
  std::size_t steps = 0;
  double microseconds = 0;
};

std::vector<Hop> hops_of(const Plan& plan) {
  const auto kind = [](const PlannedStep& planned) {
    return std::tuple(planned.step.from, planned.step.to, planned.channel, planned.quote.method);
  };
  std::vector<Hop> hops;
  for (const Leg& leg : plan.legs) {
    for (const Stage& stage : leg.stages) {
      for (const PlannedStep& planned : stage.steps) {
        auto hop =
            std::ranges::find(hops, kind(planned), [&](const Hop& h) { return kind(*h.first); });
        if (hop == hops.end()) hop = hops.insert(hop, {&planned});
        ++hop->steps;
        hop->microseconds += planned.quote.busy_microseconds;
      }
    }
  }
  return hops;
}

std::string merged_text(const Request& request, const Strands& strands) {
  const FieldRun last = field_runs(request.to.parts).back();
  const Strand& largest = *std::ranges::max_element(strands, {}, &Strand::bytes);
  const Nest& nest = largest.nest;
  std::string words = counted(request.extents.size(), "dimension") + " and " +
                      counted(static_cast<std::size_t>(last.first + last.count), "field");
  if (request.boxes) words += " over " + counted(request.boxes->size(), "box", "es");
  words += " became ";
  if (strands.size() > 1) words += text(strands.size(), " pieces. The largest is ");
  if (!nest.axes.empty()) words += counted(nest.axes.size(), "loop") + " around ";
  words += (largest.reduction ? "one value of " : "one run of ") + size_text(nest.element);
  if (largest.points.count > 1) words += text(", at each of ", largest.points.count, " points");
  return words + '.';
}

std::string route_words(const Plan& plan, const Catalog& catalog) {
  const auto chunks = static_cast<std::size_t>(
      std::ranges::count_if(plan.legs, [](const Leg& leg) { return !leg.staging.empty(); }));
  std::string words = route_text(plan, catalog);
  if (chunks == 0) return words + ", directly.";
  return words + ", through staging in " + counted(chunks, "chunk") + '.';
}

/// The contiguous bytes on one side of a step's first nest, if it leaves gaps.
std::optional<std::int64_t> short_run(const Step& step, std::int64_t Axis::*stride) {
  const Nest& nest = nests_of(step)[0];
  std::vector<Axis> axes = nest.axes;
  std::ranges::sort(axes, {}, [&](const Axis& axis) { return magnitude(axis.*stride); });
  std::int64_t run = nest.element;
  for (const Axis& axis : axes) {
    if (magnitude(axis.*stride) > run) return run;
    run += (axis.extent - 1) * magnitude(axis.*stride);
  }
  return {};
}

/// Why a step takes as long as it does, and what the caller can do about it.
std::string cause_of(const Step& step, const Catalog& catalog) {
  const bool crosses = step.from != step.to && !catalog.near(step.from, step.to);
  const auto* indirect = std::get_if<Indirect>(&step.shape);
  if (step.shared && catalog.on_host(step.to)) {
    return "an atomic for each value.\nIf nothing else touches the destination meanwhile, "
           "`.exclusive = true` avoids them";
  }
  if (indirect != nullptr && indirect->scatter && step.repeats && !step.reduction) {
    return "keeping equal indices in order.\nIf there are none, `.unique = true` avoids that";
  }
  if (indirect != nullptr)
    return "random accesses of " + size_text(indirect->nest.bytes()) + " each";
  if (const Points* points = points_of(step); points != nullptr && points->boxes) {
    const std::int64_t each = points->boxes->starts.back() / std::ssize(*points->boxes);
    if (each * (step.bytes / points->count) < kSmallBox)
      return "the number of boxes, which are small";
  }
  // The first nest speaks for the step only if no other field or point can fill its gaps.
  const bool alone = nests_of(step).size() == 1 && nests_of(step)[0].bytes() == step.bytes;
  for (const bool source : {false, true}) {
    const std::optional<std::int64_t> run = short_run(step, source ? &Axis::from : &Axis::to);
    const bool is_file = catalog[source ? step.from : step.to].kind == MemoryKind::file;
    if (!alone || !run || *run >= (is_file ? kShortRunInFile : kShortRun)) continue;
    return "runs of only " + size_text(*run) + " in the " + (source ? "source" : "destination") +
           (is_file ? ", each of which costs a call or its gap"
                    : ", each of which costs a whole cache line");
  }
  if (catalog[step.from].kind == MemoryKind::file) return "the speed of reading the file";
  if (catalog[step.to].kind == MemoryKind::file) return "the speed of writing the file";
  if (!crosses) return "the bandwidth of " + catalog[step.to].name + " memory";
  return "the link between " + catalog[step.from].name + " and " + catalog[step.to].name;
}

std::string bound_text(const Plan& plan, std::span<const Hop> hops, const Catalog& catalog) {
  const Hop& slowest = *std::ranges::max_element(hops, {}, &Hop::microseconds);
  const Step& step = slowest.first->step;
  if (slowest.microseconds < slowest.first->quote.latency_microseconds) {
    return "latency, not bandwidth.\n"
           "Submit many such transfers before waiting, or join them in one sparse domain.";
  }
  std::string words = cause_of(step, catalog) + '.';
  if (hops.size() > 1)
    words = "the hop " + catalog[step.from].name + " > " + catalog[step.to].name + ": " + words;
  const auto between_pageable_and_pinned = [&](const Hop& hop) {
    const Step& each = hop.first->step;
    return catalog.near(each.from, each.to) && catalog[each.from].kind != catalog[each.to].kind;
  };
  if (!plan.legs.back().staging.empty() && std::ranges::any_of(hops, between_pageable_and_pinned)) {
    words += "\n`Engine::pin` would let the GPU reach the host's array without staging.";
  }
  return words;
}

}  // namespace

std::string explain(const Request& request, const Catalog& catalog) {
  Strands strands;
  const std::shared_ptr<const Plan> plan = make_plan(request, catalog, &strands);
  if (strands.empty() || plan->legs.empty()) return "Moves nothing.\n" + to_text(*plan, catalog);
  const std::vector<Hop> hops = hops_of(*plan);
  const std::string verb = request.reduction       ? "Reduces "
                           : request.from.constant ? "Fills "
                                                   : "Copies ";
  std::string words = verb + size_text(plan->bytes) + ".\n";
  words += "Merged: " + merged_text(request, strands) + '\n';
  if (!plan->snapshots.empty()) {
    words += "Snapshots: " + size_text(plan->snapshots[0].bytes) + " in " +
             catalog[plan->snapshots[0].memory].name +
             (request.placements.empty() ? ", to bring indices or pieces near the data.\n"
                                         : ", since `to` may overlap what is read. If it cannot, "
                                           "`.disjoint = true` avoids that.\n");
  }
  words += "Route: " + route_words(*plan, catalog) + '\n';
  for (const Hop& hop : hops) {
    const PlannedStep& planned = *hop.first;
    words += text("  ", catalog[planned.step.from].name, " > ", catalog[planned.step.to].name, ": ",
                  planned.quote.method, " on the channel ",
                  catalog.channels[planned.channel]->info().name, ", ", counted(hop.steps, "step"),
                  ", estimated at ", time_text(hop.microseconds), ".\n");
  }
  return words + "Bound by " + bound_text(*plan, hops, catalog) +
         "\nPlan: " + to_text(*plan, catalog);
}

}  // namespace ferry::runtime
