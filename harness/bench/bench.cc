#include "harness/bench/bench.h"

#include "harness/bench/workspace.h"
#include "harness/bench/yardsticks.h"
#include "harness/report/progress.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

/// Each yardstick's share of the time that a case's own repeats get.
constexpr double kYardstickShare = 0.4;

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
    Result result{machine_.outcome(spec.name, route), spec.group};
    if (result.skipped) return result;
    if (!subject_ || &subject_->geometry.spec != &spec) {
      subject_.emplace(spec, workspace_.images(), team_);
    }
    const Geometry& geometry = subject_->geometry;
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

std::string brief(const Result& result) {
  if (!result.timing) return {};
  return figure_text(result.timing->median.count()) + " us" +
         (result.ceiling ? ", ceiling " + figure_text(result.ceiling->count()) : "");
}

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
      const Result& result = results.emplace_back(bench.run(spec, route));
      progress.finish(result, brief(result));
    }
  }
  return results;
}

}  // namespace ferry::harness
