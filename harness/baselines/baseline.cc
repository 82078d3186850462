#include "harness/baselines/baseline.h"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <csignal>

#include "harness/bench/workspace.h"
#include "harness/support/input_error.h"
#include "harness/support/text.h"
#include "harness/workload/parse.h"
#include "harness/workload/selection.h"

namespace ferry::harness {
namespace {

Order read_order(const std::vector<std::string>& words) {
  if (words.size() < 4) throw InputError("expected WORKLOAD ROUTE SECONDS PROVIDER [PLUGIN]...");
  return {.spec = parse_workload(read_workload_file(words[0])).at(0),
          .route = parse_route_options({words[1]}).at(0),
          .budget = Seconds(std::stod(words[2])),
          .setup = {.plugins = {words.begin() + 4, words.end()}, .provider = words[3]}};
}

void run_order(Baseline& baseline, const Order& order) {
  const Geometry geometry(order.spec);
  if (geometry.points == 0) return;
  const std::vector<Way> ways = baseline.ways(order, geometry);
  if (ways.empty()) return;

  // A baseline that crosses processes has both arrays in each of them.
  const Route route = order.route.uses(is_remote) ? Route{} : order.route;
  const Machine machine(order.setup, {&route, 1});
  if (const auto reason = machine.lacks(route)) throw InputError("{}", *reason);
  Needs needs;
  needs.include(geometry, route);
  needs.check(machine, "the case");
  Team team;
  const Workspace workspace(machine, needs, team);
  const Links links(geometry, Links::Slots::shared);
  const Indices indices = draw_indices(geometry);
  Verifier verifier(geometry, indices, workspace.images(), team, baseline.content());
  const auto address = [&](Role role) {
    return links.size(role) > 0 ? workspace.address(place_of(role, route), role) : nullptr;
  };

  std::optional<Microseconds> best;
  std::optional<std::string> fault;
  for (const Way& way : ways) {
    Run run;
    fault = baseline.agree(verifier.verify(links, workspace.regions(links, route), [&](auto value) {
      run = way({order, geometry, address(Role::source), address(Role::destination),
                 address(Role::indices), value});
      run();
    }));
    if (fault) continue;
    const Microseconds time = repeat(order.budget, run).median;
    best = std::min(time, best.value_or(time));
  }
  if (!best) throw std::runtime_error(*fault);
  fmt::print("\nmicroseconds: {}\n", best->count());
}

}  // namespace

int run_baseline(Baseline& baseline, int argc, char** argv) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);  // A launcher may stand between this process and `ferry`.
  try {
    run_order(baseline, read_order({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    fmt::print("\nfailed: {}\n", printable(error.what()));
  }
  return std::fflush(stdout) == 0 ? 0 : 1;
}

}  // namespace ferry::harness
