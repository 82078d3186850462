#include "harness/commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "harness/bench/bench.h"
#include "harness/report/inspect.h"
#include "harness/report/report.h"
#include "harness/support/input_error.h"
#include "harness/workload/parse.h"

namespace ferry::harness {
namespace {

struct Workload {
  std::vector<Case> cases{};
  std::optional<Sweep> sweep{};
};

Workload load_workload(const Arguments& arguments) {
  Workload workload;
  std::string text(built_in_workload());
  if (arguments.file) text = read_workload_file(*arguments.file);
  if (arguments.sweep) {
    workload.sweep = draw_sweep(*arguments.sweep, arguments.selection);
    text = workload.sweep->workload;
  }
  workload.cases = select(parse_workload(text), arguments.selection);
  if (arguments.save && !(std::ofstream(*arguments.save) << text << std::flush)) {
    throw InputError("--save: cannot write '{}'", *arguments.save);
  }
  return workload;
}

std::vector<Route> load_routes(const Arguments& arguments) {
  const std::vector<std::string> usual{"host>host",     "device>device",   "pinned>device",
                                       "device>pinned", "pageable>device", "device>pageable"};
  const std::vector<std::string>& given = arguments.selection.routes;
  return parse_route_options(given.empty() ? usual : given);
}

Seconds budget_of(const Arguments& arguments) {
  return Seconds(arguments.budget_seconds.value_or(arguments.sweep ? 0.03 : 0.2));
}

Engine start_engine(const Arguments& arguments) {
  if (arguments.plugins.empty()) return Engine();
  try {
    return Engine({.plugins = arguments.plugins});
  } catch (const Error& error) {
    throw InputError("--plugin: {}", error.what());
  }
}

template <class Row>
Exit conclude(const std::vector<Row>& results, const std::string& report) {
  fmt::print("{}", report);
  const bool failed = std::any_of(results.begin(), results.end(),
                                  [](const Outcome& result) { return result.error.has_value(); });
  return failed ? Exit::failed : Exit::ok;
}

Exit run_load(const Arguments& arguments, decltype(run_rate) run, std::int64_t amount) {
  const std::vector<Route> routes = load_routes(arguments);
  Engine engine = start_engine(arguments);
  const std::vector<LoadResult> results =
      run(routes, amount, Machine(engine), budget_of(arguments));
  return conclude(results, arguments.json ? load_json(results) : load_text(results));
}

}  // namespace

Exit bench(const Arguments& arguments) {
  const auto [cases, sweep] = load_workload(arguments);
  Engine engine = start_engine(arguments);
  const std::vector<Result> results = run_bench(cases, Machine(engine), budget_of(arguments));
  if (arguments.json) return conclude(results, bench_json(results));
  return conclude(results, sweep ? sweep_text(results, *sweep) : bench_text(results));
}

Exit explain(const Arguments& arguments) {
  const Workload workload = load_workload(arguments);
  Engine engine = start_engine(arguments);
  return print_plans(workload.cases, Machine(engine)) ? Exit::ok : Exit::failed;
}

Exit info(const Arguments& arguments) {
  Engine engine = start_engine(arguments);
  print_info(engine);
  return Exit::ok;
}

Exit urgent(const Arguments& arguments) {
  return run_load(arguments, run_urgent, arguments.bulk_bytes);
}

Exit rate(const Arguments& arguments) { return run_load(arguments, run_rate, arguments.requests); }

}  // namespace ferry::harness
