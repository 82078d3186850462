#pragma once

#include <span>
#include <string>

#include "harness/bench/result.h"

namespace ferry::harness {

struct Comparison {
  std::string text{};
  bool worse = false;  ///< Some row became slower, or fails now.
};

/// Pairs rows by name, route and conditions. A row has changed only if the middle halves of its
/// repeats lie more than the fraction `margin` apart. Throws `InputError` if rows cannot be paired.
Comparison compare_results(std::span<const Result> before, std::span<const Result> after,
                           double margin);

}  // namespace ferry::harness
