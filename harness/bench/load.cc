#include "harness/bench/load.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "harness/bench/workspace.h"
#include "harness/report/progress.h"

namespace ferry::harness {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::int64_t kSmallBytes = 4096;
/// The bulk is this copy again and again: far larger than any cache, without taking gigabytes.
constexpr std::int64_t kBulkCopyBytes = std::int64_t{256} << 20;
constexpr int kUrgentCopiesARound = 8;
constexpr auto kUrgentSpacing = 100us;

/// Given a copy of a whole array of bytes, moves all of it in its own way, and times that.
using Experiment = std::function<std::vector<Figure>(const Transfer& whole)>;

std::vector<LoadResult> run_experiments(const std::string& name, std::int64_t bytes,
                                        const std::vector<Route>& routes,
                                        const std::vector<Experiment>& experiments,
                                        const Machine& machine) {
  const Storage storage{.box = Box::of({bytes}), .order = {0}};
  const std::vector<Case> cases{{.name = name,
                                 .fields = {1},
                                 .extents = {bytes},
                                 .source = storage,
                                 .destination = storage,
                                 .routes = routes}};
  const Geometry geometry(cases.front());
  const Links links(geometry, Links::Slots::shared);
  const Indices none;
  Team team;
  const Workspace workspace(machine, needs_of(cases, machine), team);

  Progress progress(routes.size() * experiments.size());
  std::vector<LoadResult> results;
  for (const Route& route : routes) {
    for (const Experiment& experiment : experiments) {
      progress.start(name, route.name);
      LoadResult& result = results.emplace_back(LoadResult{machine.outcome(name, route)});
      try {
        if (!result.skipped) {
          const CaseRequests requests(links, workspace.view_maker(route), {});
          result.error = Verifier(geometry, none, workspace.images(), team)
                             .verify(links, workspace.regions(links, route),
                                     [&](auto) { result.figures = experiment(requests.first()); });
        }
      } catch (const Error& error) {
        result.error = error.what();
      }
      progress.finish(result, "done");
    }
  }
  return results;
}

Transfer part_of(Transfer whole, std::int64_t begin, std::int64_t size) {
  whole.domain = Box{{begin}, {size}};
  return whole;
}

std::vector<Figure> time_urgent(Engine& engine, const Transfer& whole, std::int64_t bulk_bytes,
                                Seconds budget) {
  const std::int64_t copy_bytes = whole.domain.volume() - kSmallBytes;
  Transfer urgent = part_of(whole, copy_bytes, kSmallBytes);
  urgent.priority = 1;
  const Microseconds idle = median_time(budget / 4, [&] { engine.copy(urgent).wait().check(); });

  std::vector<Microseconds> latencies;
  const Microseconds bulk = median_time(budget, [&] {
    std::vector<Event> events;
    for (std::int64_t left = bulk_bytes; left > 0; left -= copy_bytes) {
      events.push_back(engine.copy(part_of(whole, 0, std::min(left, copy_bytes))));
    }
    const Event all = Event::merge(events);
    Status status;
    for (int i = 0; i < kUrgentCopiesARound && status.ok(); ++i) {
      std::this_thread::sleep_for(kUrgentSpacing);
      if (i > 0 && all.done()) break;
      latencies.push_back(elapsed([&] { status = engine.copy(urgent).wait(); }));
    }
    all.wait().check();
    status.check();
  });

  std::sort(latencies.begin(), latencies.end());
  return {{"microseconds", "median us", latencies[latencies.size() / 2].count()},
          {"worst_microseconds", "worst us", latencies.back().count()},
          {"samples", "samples", static_cast<double>(latencies.size()), true},
          {"idle_microseconds", "when idle us", idle.count()},
          {"bulk_microseconds", "bulk us", bulk.count()}};
}

/// From the first thread's first submit until the last thread sees its last event complete.
Microseconds time_submitters(Engine& engine, const Transfer& whole, std::int64_t threads) {
  struct Submitter {
    Clock::time_point start{};
    Clock::time_point end{};
    Status status{};
  };
  const std::int64_t requests = whole.domain.volume() / kSmallBytes;
  std::vector<Submitter> submitters(threads);
  std::atomic<std::int64_t> ready = 0;
  const auto submit_share = [&](std::int64_t number) {
    std::vector<Domain> blocks;
    for (auto i = requests * number / threads; i < requests * (number + 1) / threads; ++i) {
      blocks.emplace_back(Box{{i * kSmallBytes}, {kSmallBytes}});
    }
    Transfer transfer = whole;
    std::vector<Event> events;
    events.reserve(blocks.size());
    for (++ready; ready < threads;) std::this_thread::yield();
    submitters[number].start = Clock::now();
    submitters[number].status = submit_each(engine, transfer, blocks, events);
    submitters[number].end = Clock::now();
  };
  {
    std::vector<std::jthread> running;
    for (std::int64_t i = 0; i < threads; ++i) running.emplace_back(submit_share, i);
  }

  Submitter all = submitters.front();
  for (const Submitter& submitter : submitters) {
    submitter.status.check();
    all.start = std::min(all.start, submitter.start);
    all.end = std::max(all.end, submitter.end);
  }
  return all.end - all.start;
}

}  // namespace

std::vector<LoadResult> run_urgent(const std::vector<Route>& routes, std::int64_t bulk_bytes,
                                   const Machine& machine, Seconds budget) {
  const Experiment experiment = [&](const Transfer& whole) {
    return time_urgent(machine.engine(), whole, bulk_bytes, budget);
  };
  return run_experiments("urgent", std::min(bulk_bytes, kBulkCopyBytes) + kSmallBytes, routes,
                         {experiment}, machine);
}

std::vector<LoadResult> run_rate(const std::vector<Route>& routes, std::int64_t requests,
                                 const Machine& machine, Seconds budget) {
  std::vector<Experiment> experiments;
  for (const std::int64_t threads : {1, 2, 4, 8}) {
    experiments.emplace_back([&, threads](const Transfer& whole) -> std::vector<Figure> {
      const Microseconds time =
          repeat(budget, [&] { return time_submitters(machine.engine(), whole, threads); }).median;
      return {{"threads", "threads", static_cast<double>(threads), true},
              {"requests", "requests", static_cast<double>(requests), true},
              {"microseconds", "us", time.count()},
              {"requests_per_second", "requests a second",
               static_cast<double>(requests) / Seconds(time).count(), true}};
    });
  }
  return run_experiments("rate", requests * kSmallBytes, routes, experiments, machine);
}

}  // namespace ferry::harness
