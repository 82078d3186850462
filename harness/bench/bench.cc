#include "harness/bench/bench.h"

#include <fmt/core.h>

#include "harness/bench/workspace.h"
#include "harness/bench/yardsticks.h"
#include "harness/report/progress.h"

namespace ferry::harness {
namespace {

/// Each yardstick's share of the time that a case's own repeats get.
constexpr double kYardstickShare = 0.4;

Needs needs_of(const std::vector<Case>& cases, const Machine& machine) {
  Needs all;
  for (const Case& spec : cases) {
    const Geometry geometry(spec);
    Needs own;
    for (const Route& route : spec.routes) {
      if (machine.lacks(route)) continue;
      own.include(geometry, route, machine);
      all.include(geometry, route, machine);
    }
    own.check(machine, fmt::format("case '{}'", spec.name));
  }
  all.check(machine, "the workload");
  return all;
}

/// What the routes of one case share.
struct Subject {
  Subject(const Case& spec, Images images, Team& team)
      : geometry(spec),
        indices(draw_indices(geometry)),
        traffic(count_traffic(geometry, indices)),
        verifier(geometry, indices, images, team) {}

  Geometry geometry;
  Indices indices;
  Traffic traffic;
  Verifier verifier;
};

class Bench {
 public:
  Bench(const Machine& machine, const Needs& needs, Seconds budget)
      : machine_(machine),
        budget_(budget),
        workspace_(machine, needs, team_),
        yardsticks_(machine, workspace_, team_, budget * kYardstickShare) {}

  Result run(const Case& spec, const Route& route) {
    Result result{.name = spec.name,
                  .group = spec.group,
                  .route = route.name,
                  .skipped = machine_.lacks(route)};
    if (result.skipped) return result;
    if (!subject_ || &subject_->geometry.spec != &spec) {
      subject_.emplace(spec, workspace_.images(), team_);
    }
    const Geometry& geometry = subject_->geometry;
    if (route.uses(Place::device)) result.device = machine_.info(Place::device).description;
    result.bytes = geometry.payload();
    try {
      time(route, result);
      result.ceiling = yardsticks_.ceiling(geometry, subject_->traffic, route);
      result.driver = yardsticks_.driver(geometry, route);
      result.latency = yardsticks_.latency(route);
      result.error = verify(route, Links::Slots::shared);
      if (!result.error && spec.requests == Requests::chain) {
        result.error = verify(route, Links::Slots::distinct);
      }
    } catch (const Error& error) {
      result.error = error.what();
    }
    return result;
  }

 private:
  void time(const Route& route, Result& result) {
    const Links links(subject_->geometry, Links::Slots::shared);
    const std::vector<std::byte> value =
        subject_->verifier.set_up(workspace_.regions(links, route));
    CaseRequests requests(links, workspace_.view_maker(route), value);
    result.timing = repeat(budget_, [&] { return requests.run(machine_.engine()); });

    // Reading the counters between timed runs would disturb the shortest of them.
    const std::uint64_t before = machine_.commands();
    requests.run(machine_.engine());
    result.commands = machine_.commands() - before;
  }

  std::optional<std::string> verify(const Route& route, Links::Slots slots) {
    const Links links(subject_->geometry, slots);
    return subject_->verifier.verify(
        links, workspace_.regions(links, route), [&](std::span<const std::byte> value) {
          CaseRequests(links, workspace_.view_maker(route), value).run(machine_.engine());
        });
  }

  const Machine& machine_;
  Seconds budget_;
  Team team_;
  Workspace workspace_;
  Yardsticks yardsticks_;
  std::optional<Subject> subject_;
};

}  // namespace

std::vector<Result> run_bench(const std::vector<Case>& cases, const Machine& machine,
                              Seconds budget) {
  Bench bench(machine, needs_of(cases, machine), budget);
  std::size_t rows = 0;
  for (const Case& spec : cases) rows += spec.routes.size();
  Progress progress(rows);
  std::vector<Result> results;
  for (const Case& spec : cases) {
    for (const Route& route : spec.routes) {
      progress.start(spec.name, route.name);
      progress.finish(results.emplace_back(bench.run(spec, route)));
    }
  }
  return results;
}

}  // namespace ferry::harness
