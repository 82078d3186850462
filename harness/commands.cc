#include "harness/commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/bench/bench.h"
#include "harness/report/inspect.h"
#include "harness/report/report.h"
#include "harness/support/input_error.h"
#include "harness/workload/parse.h"

namespace ferry::harness {
namespace {

std::vector<Case> load_cases(const Arguments& arguments) {
  const std::string text =
      arguments.file ? read_workload_file(*arguments.file) : std::string(built_in_workload());
  return select(parse_workload(text), arguments.selection);
}

Engine start_engine(const Arguments& arguments) {
  if (arguments.plugins.empty()) return Engine();
  try {
    return Engine({.plugins = arguments.plugins});
  } catch (const Error& error) {
    throw InputError("--plugin: {}", error.what());
  }
}

}  // namespace

Exit bench(const Arguments& arguments) {
  const std::vector<Case> cases = load_cases(arguments);
  Engine engine = start_engine(arguments);
  const std::vector<Result> results =
      run_bench(cases, Machine(engine), Seconds(arguments.budget_seconds));
  fmt::print("{}", arguments.json ? bench_json(results) : bench_text(results));
  const bool failed = std::any_of(results.begin(), results.end(),
                                  [](const Result& result) { return result.error.has_value(); });
  return failed ? Exit::failed : Exit::ok;
}

Exit explain(const Arguments& arguments) {
  const std::vector<Case> cases = load_cases(arguments);
  Engine engine = start_engine(arguments);
  return print_plans(cases, Machine(engine)) ? Exit::ok : Exit::failed;
}

Exit info(const Arguments& arguments) {
  Engine engine = start_engine(arguments);
  print_info(engine);
  return Exit::ok;
}

}  // namespace ferry::harness
