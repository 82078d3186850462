#include "harness/bench/bench.h"

#include "ferry/file.h"
#include "harness/bench/driver_calls.h"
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
  Bench(const Machine& machine, const Needs& needs, const Peers& peers, Seconds budget)
      : machine_(machine),
        peers_(peers),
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
      result.ceiling = yardsticks_.ceiling(geometry, subject_->indices, subject_->traffic, route);
      result.latency = yardsticks_.latency(route);
      result.error = verify(route, Links::Slots::shared);
      if (!result.error && spec.requests == Requests::chain) {
        result.error = verify(route, Links::Slots::distinct);
      }
    } catch (const Error& error) {
      result.error = error.what();
    }
    if (auto driver = run_driver(route)) result.peers.push_back(*driver);
    for (const PeerProgram& program : peers_.programs) {
      if (auto peer = run_peer(program, spec, route, machine_.setup(), budget_)) {
        result.peers.push_back(*peer);
      }
    }
    return result;
  }

 private:
  void time(const Route& route, Result& result) {
    const Links links(subject_->geometry, Links::Slots::shared);
    const std::vector<std::byte> value =
        subject_->verifier.set_up(workspace_.regions(links, route));
    CaseRequests requests(links, workspace_.view_maker(route), value);
    result.timing = repeat(budget_, [&] { return time_once(requests, route); });

    // Reading the counters between timed runs would disturb the shortest of them.
    const std::uint64_t before = machine_.commands();
    requests.run(machine_.engine());
    result.commands = machine_.commands() - before;
  }

  Microseconds time_once(CaseRequests& requests, const Route& route) const {
    Engine& engine = machine_.engine();
    for (const Role role : {Role::source, Role::destination}) {
      if (place_of(role, route) == Place::file) workspace_.file(role).settle();
    }
    const Microseconds time = requests.run(engine);
    if (route.to != Place::file || !machine_.setup().durable) return time;
    const Buffer& file = workspace_.buffer(Place::file, Role::destination);
    return time + elapsed([&] { flush_file(engine, file).wait().check(); });
  }

  std::optional<PeerResult> run_driver(const Route& route) {
    const Geometry& geometry = subject_->geometry;
    if (!route.uses(on_device) || route.uses(is_far)) return {};
    if (!peers_.driver && !is_plain_copy(geometry)) return {};
    const std::vector<Driver::Block> calls =
        driver_calls(geometry, workspace_.address(route.from, Role::source),
                     workspace_.address(route.to, Role::destination));
    if (calls.empty()) return {};

    PeerResult peer{.name = std::string(kDriverPeer)};
    try {
      const auto run = [&] { machine_.driver(route).copy(calls); };
      const Links links(geometry, Links::Slots::shared);
      peer.error =
          subject_->verifier.verify(links, workspace_.regions(links, route), [&](auto) { run(); })
              .value_or("");
      if (peer.error.empty()) peer.time = median_time(budget_, run);
    } catch (const Error& error) {
      peer.error = error.what();
    }
    return peer;
  }

  std::optional<std::string> verify(const Route& route, Links::Slots slots) {
    const Links links(subject_->geometry, slots);
    return subject_->verifier.verify(
        links, workspace_.regions(links, route), [&](std::span<const std::byte> value) {
          CaseRequests(links, workspace_.view_maker(route), value).run(machine_.engine());
        });
  }

  const Machine& machine_;
  const Peers& peers_;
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
                              const Peers& peers, Seconds budget) {
  Bench bench(machine, needs_of(cases, machine), peers, budget);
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
