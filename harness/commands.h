#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/workload/selection.h"

namespace ferry::harness {

enum class Exit : std::uint8_t { ok = 0, failed = 1, bad_input = 2 };

/// The command line. Each verb reads the part that it offers.
struct Arguments {
  std::optional<std::string> file{};
  Selection selection{};
  std::vector<std::string> plugins{};
  double budget_seconds = 0.2;
  bool json = false;
};

/// The verbs. Each prints to standard output, and throws `InputError` for bad input.
Exit bench(const Arguments& arguments);
Exit explain(const Arguments& arguments);
Exit info(const Arguments& arguments);

}  // namespace ferry::harness
