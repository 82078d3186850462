#include "harness/report/inspect.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "harness/bench/workspace.h"
#include "harness/report/table.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

/// Planning touches no data, so any address does that is aligned and far from those of other roles.
View imagined_view(Memory memory, Role role, Layout layout, std::int64_t offset = 0,
                   Scalar scalar = Scalar::unknown) {
  const std::intptr_t address = ((static_cast<std::intptr_t>(role) + 1) << 58) + offset;
  return {{.address = reinterpret_cast<std::byte*>(address), .memory = memory},
          std::move(layout),
          scalar};
}

std::string plan_text(const Geometry& geometry, const Route& route, const Machine& machine) {
  const auto make_view = [&](Role role, Layout layout, std::int64_t offset, Scalar scalar) {
    return imagined_view(machine.memory(place_of(role, route)), role, std::move(layout), offset,
                         scalar);
  };
  const std::vector<std::byte> value(geometry.spec.op == Op::fill ? geometry.source.size : 0);
  const CaseRequests requests(Links(geometry, Links::Slots::shared), make_view, value);
  if (requests.count() == 0) return "no requests";
  std::string plan = machine.engine().explain(requests.first());
  if (requests.count() == 1) return plan;
  return fmt::format("{} requests, of which the first:\n{}", requests.count(), plan);
}

/// Each channel and method that the plan of a contiguous copy names, once.
std::string hops_text(Engine& engine, Memory from, Memory to, std::int64_t size) {
  constexpr std::string_view kBeforeChannel = "; on ";
  const Layout layout = Layout::dense(row_major(size), 1);
  std::istringstream plan;
  try {
    plan.str(engine.explain({.from = imagined_view(from, Role::source, layout),
                             .to = imagined_view(to, Role::destination, layout)}));
  } catch (const Error& error) {
    return error.what();
  }
  std::vector<std::string> hops;
  for (std::string line; std::getline(plan, line);) {
    const std::size_t mark = line.find(kBeforeChannel);
    if (mark == std::string::npos) continue;
    line.erase(0, mark + kBeforeChannel.size());
    if (std::find(hops.begin(), hops.end(), line) == hops.end()) hops.push_back(line);
  }
  return fmt::format("{}", fmt::join(hops, ", then "));
}

std::string staging_text(const Engine& engine, const MemoryInfo& memory) {
  if (memory.kind != MemoryKind::device) return {};
  const MemoryInfo& staging = engine.memories()[memory.staging.id];
  return fmt::format("; staged through {}{}", staging.name,
                     staging.number ? fmt::format(" on NUMA node {}", *staging.number) : "");
}

}  // namespace

bool print_plans(const std::vector<Case>& cases, const Machine& machine) {
  bool all_planned = true;
  for (const Case& spec : cases) {
    const Geometry geometry(spec);
    for (const Route& route : spec.routes) {
      std::string text;
      try {
        const std::optional<std::string> reason = machine.lacks(route);
        text = reason ? "skipped: " + printable(*reason) : plan_text(geometry, route, machine);
      } catch (const Error& error) {
        text = "refused: " + printable(error.what());
        all_planned = false;
      }
      fmt::print("{} {}\n{}", printable(spec.name), route.name, indented(text, "  "));
    }
  }
  return all_planned;
}

void print_info(Engine& engine) {
  Table memories("<><");
  for (const MemoryInfo& memory : engine.memories()) {
    const auto bytes = static_cast<std::int64_t>(memory.bytes);
    memories.add({memory.name, is_far(memory.kind) ? "" : size_text(bytes),
                  memory.description + staging_text(engine, memory)});
  }
  fmt::print("Memories\n{}", memories.text());

  Table channels("<<<");
  for (const ChannelReport& channel : engine.channels()) {
    channels.add(
        {channel.name, channel.description, fmt::format("CPUs {}", fmt::join(channel.cpus, ","))});
  }
  fmt::print("\nChannels\n{}", channels.text());

  constexpr std::int64_t kSample = std::int64_t{64} << 20;
  // The NUMA nodes take the same routes as host memory at large.
  std::vector<MemoryInfo> ends;
  for (const MemoryInfo& memory : engine.memories()) {
    if (memory.kind != MemoryKind::host || memory.memory == Engine::host()) ends.push_back(memory);
  }
  Table routes("<<");
  for (const MemoryInfo& from : ends) {
    for (const MemoryInfo& to : ends) {
      routes.add({from.name + '>' + to.name, hops_text(engine, from.memory, to.memory, kSample)});
    }
  }
  fmt::print("\nRoutes, for a contiguous copy of {}\n{}", size_text(kSample), routes.text());

  if (!engine.notes().empty()) fmt::print("\nNot in use\n");
  for (const std::string& note : engine.notes()) fmt::print("  {}\n", printable(note));
}

}  // namespace ferry::harness
