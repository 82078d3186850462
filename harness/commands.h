#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/bench/setup.h"
#include "harness/workload/sweep.h"

namespace ferry::harness {

enum class Exit : std::uint8_t { ok = 0, failed = 1, bad_input = 2 };

/// Where the cases come from, if no file is named.
enum class Source : std::uint8_t { built_in, sweep, sizes };

/// The files to make of results.
struct Outputs {
  std::optional<std::string> results{};
  std::optional<std::string> report{};
  std::optional<std::string> csv{};
  std::optional<std::string> chart{};
};

/// The command line. Each verb reads the part that it offers.
struct Arguments {
  std::optional<std::string> file{};
  Source source = Source::built_in;
  SweepOptions sweep{};               ///< Its bounds on size serve `--sizes` too.
  std::optional<std::string> save{};  ///< Where to write the workload that was made up.
  Selection selection{};
  Setup setup{};
  std::optional<double> budget_seconds{};
  /// The baselines to time; if it is empty, all that there are.
  std::optional<std::vector<std::string>> peers{};
  bool json = false;
  Outputs outputs{};
  std::optional<std::string> trace{};

  std::vector<std::string> saved{};  ///< Files of results to read.
  double margin_percent = 5;
  bool listen = false;
  std::int64_t bulk_bytes = std::int64_t{4} << 30;
  std::int64_t requests = 16'384;
};

/// The verbs. Each prints to standard output, and throws `InputError` for bad input.
Exit bench(const Arguments& arguments);
Exit explain(const Arguments& arguments);
Exit info(const Arguments& arguments);
Exit report(const Arguments& arguments);
Exit compare(const Arguments& arguments);
Exit urgent(const Arguments& arguments);
Exit rate(const Arguments& arguments);
Exit planning(const Arguments& arguments);
/// What the program's own second process runs.
Exit serve(const Arguments& arguments);

}  // namespace ferry::harness
