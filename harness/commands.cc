#include "harness/commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "harness/bench/bench.h"
#include "harness/bench/planning.h"
#include "harness/memory/partner.h"
#include "harness/report/compare.h"
#include "harness/report/inspect.h"
#include "harness/report/report.h"
#include "harness/report/saved.h"
#include "harness/support/files.h"
#include "harness/support/input_error.h"
#include "harness/workload/parse.h"
#include "harness/workload/sizes.h"

namespace ferry::harness {
namespace {

constexpr std::size_t kTracedTransfers = 100'000;

struct Format {
  std::optional<std::string> Outputs::*path;
  std::string (*text)(std::span<const Result>);
};
constexpr std::array<Format, 4> kFormats{{{&Outputs::results, bench_json},
                                          {&Outputs::report, bench_html},
                                          {&Outputs::csv, bench_csv},
                                          {&Outputs::chart, headline_svg}}};

/// Neither needs to exist yet.
bool is_same_file(const std::string& a, const std::string& b) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  const auto place = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, unknown), unknown);
  };
  return a == b || fs::equivalent(a, b, unknown) || (place(a) == place(b) && !unknown);
}

/// Refuses now what would otherwise lose a long run's results, or a file that it reads.
void check_outputs(const Arguments& arguments) {
  std::vector<std::string> taken = arguments.saved;
  if (arguments.file) taken.push_back(*arguments.file);
  std::vector<std::optional<std::string>> paths{arguments.save, arguments.trace};
  for (const Format& format : kFormats) paths.push_back(arguments.outputs.*format.path);
  for (const std::optional<std::string>& path : paths) {
    if (!path) continue;
    check_writable(*path);
    for (const std::string& other : taken) {
      if (is_same_file(*path, other)) {
        throw InputError("'{}' is named twice, and would be overwritten", *path);
      }
    }
    taken.push_back(*path);
  }
}

void write_outputs(const Outputs& outputs, std::span<const Result> results) {
  for (const Format& format : kFormats) {
    if (const auto& path = outputs.*format.path) write_file(*path, format.text(results));
  }
}

struct Workload {
  std::vector<Case> cases{};
  std::optional<Sweep> sweep{};
};

Workload load_workload(const Arguments& arguments) {
  check_outputs(arguments);
  Workload workload;
  Selection selection = arguments.selection;
  std::string text(built_in_workload());
  if (arguments.file) text = read_workload_file(*arguments.file);
  if (arguments.source == Source::sweep) {
    workload.sweep = draw_sweep(arguments.sweep, selection);
    text = workload.sweep->workload;
  } else if (arguments.source == Source::sizes) {
    text = size_sweep(arguments.sweep.least_bytes, arguments.sweep.most_bytes);
    selection.impose_routes = true;
  }
  workload.cases = select(parse_workload(text), selection);
  if (arguments.save) write_file(*arguments.save, text);
  return workload;
}

std::vector<Route> routes_of(const std::vector<Case>& cases) {
  std::vector<Route> routes;
  for (const Case& spec : cases)
    routes.insert(routes.end(), spec.routes.begin(), spec.routes.end());
  return routes;
}

/// The cases in one or two lists, each for an engine of its own. Those without peer access come
/// first, since a process that has turned it on keeps it.
std::vector<std::vector<Case>> by_engine(const std::vector<Case>& cases) {
  std::vector<std::vector<Case>> lists;
  for (const bool apart : {true, false}) {
    std::vector<Case> list = cases;
    for (Case& spec : list) {
      std::erase_if(spec.routes, [&](const Route& route) {
        return route.uses(Place::second_device_apart) != apart;
      });
    }
    std::erase_if(list, [](const Case& spec) { return spec.routes.empty(); });
    if (!list.empty()) lists.push_back(std::move(list));
  }
  if (lists.empty()) lists.emplace_back();
  return lists;
}

Seconds budget_of(const Arguments& arguments) {
  if (arguments.budget_seconds) return Seconds(*arguments.budget_seconds);
  if (arguments.trace) return Seconds(0);  // Thousands of repeats would bury the rest.
  return Seconds(arguments.source == Source::built_in ? 0.2 : 0.03);
}

template <class Row>
Exit conclude(const std::vector<Row>& results, const std::string& text) {
  fmt::print("{}", text);
  const bool failed = std::any_of(results.begin(), results.end(),
                                  [](const Outcome& result) { return result.error.has_value(); });
  return failed ? Exit::failed : Exit::ok;
}

Exit conclude_load(const std::vector<LoadResult>& results, const Arguments& arguments) {
  return conclude(results, arguments.json ? load_json(results) : load_text(results));
}

Exit run_load(const Arguments& arguments, decltype(run_rate) run, std::int64_t amount) {
  const std::vector<std::string> usual{"host>host",     "device>device",   "pinned>device",
                                       "device>pinned", "pageable>device", "device>pageable"};
  const std::vector<std::string>& given = arguments.selection.routes;
  const std::vector<Route> routes = parse_route_options(given.empty() ? usual : given);
  return conclude_load(run(routes, amount, Machine(arguments.setup, routes), budget_of(arguments)),
                       arguments);
}

/// With a remote route if it is to listen.
Machine machine_for(const Setup& setup, bool listen) {
  const Route route{.to = listen ? Place::remote : Place::host};
  Machine machine(setup, {&route, 1});
  if (const auto reason = machine.lacks(route)) throw InputError("{}", *reason);
  return machine;
}

}  // namespace

Exit bench(const Arguments& arguments) {
  const auto [cases, sweep] = load_workload(arguments);
  Peers peers = arguments.peers ? find_peers(*arguments.peers) : Peers();
  peers.driver |= arguments.source == Source::sizes;
  Setup setup = arguments.setup;
  if (arguments.trace) setup.traced_transfers = kTracedTransfers;

  std::vector<Result> results;
  std::string trace;
  for (const std::vector<Case>& list : by_engine(cases)) {
    const Machine machine(setup, routes_of(list));
    for (Result& result : run_bench(list, machine, peers, budget_of(arguments))) {
      results.push_back(std::move(result));
    }
    if (arguments.trace) trace = machine.engine().trace();
  }
  std::string text = bench_json(results);
  if (!arguments.json) text = sweep ? sweep_text(results, *sweep) : bench_text(results);
  const Exit exit = conclude(results, text);
  write_outputs(arguments.outputs, results);
  if (arguments.trace) write_file(*arguments.trace, trace);
  return exit;
}

Exit explain(const Arguments& arguments) {
  bool all_planned = true;
  for (const std::vector<Case>& list : by_engine(load_workload(arguments).cases)) {
    all_planned &= print_plans(list, Machine(arguments.setup, routes_of(list)));
  }
  return all_planned ? Exit::ok : Exit::failed;
}

Exit info(const Arguments& arguments) {
  print_info(machine_for(arguments.setup, arguments.listen).engine());
  return Exit::ok;
}

Exit report(const Arguments& arguments) {
  check_outputs(arguments);
  std::vector<Result> results;
  for (const std::string& path : arguments.saved) {
    for (Result& result : read_results(path)) results.push_back(std::move(result));
  }
  write_outputs(arguments.outputs, results);
  fmt::print("{}", bench_text(results));
  return Exit::ok;
}

Exit compare(const Arguments& arguments) {
  const Comparison comparison =
      compare_results(read_results(arguments.saved.at(0)), read_results(arguments.saved.at(1)),
                      arguments.margin_percent / 100);
  fmt::print("{}", comparison.text);
  return comparison.worse ? Exit::failed : Exit::ok;
}

Exit urgent(const Arguments& arguments) {
  return run_load(arguments, run_urgent, arguments.bulk_bytes);
}

Exit rate(const Arguments& arguments) { return run_load(arguments, run_rate, arguments.requests); }

Exit planning(const Arguments& arguments) {
  return conclude_load(run_planning(machine_for(arguments.setup, false), budget_of(arguments)),
                       arguments);
}

Exit serve(const Arguments& arguments) {
  serve_partner(machine_for(arguments.setup, true));
  return Exit::ok;
}

}  // namespace ferry::harness
