#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/workload/sweep.h"

namespace ferry::harness {

enum class Exit : std::uint8_t { ok = 0, failed = 1, bad_input = 2 };

/// The command line. Each verb reads the part that it offers.
struct Arguments {
  std::optional<std::string> file{};
  std::optional<SweepOptions> sweep{};
  std::optional<std::string> save{};  ///< Where to write the workload that the sweep draws.
  Selection selection{};
  std::vector<std::string> plugins{};
  std::optional<double> budget_seconds{};
  bool json = false;
  std::int64_t bulk_bytes = std::int64_t{4} << 30;
  std::int64_t requests = 16'384;
};

/// The verbs. Each prints to standard output, and throws `InputError` for bad input.
Exit bench(const Arguments& arguments);
Exit explain(const Arguments& arguments);
Exit info(const Arguments& arguments);
Exit urgent(const Arguments& arguments);
Exit rate(const Arguments& arguments);

}  // namespace ferry::harness
