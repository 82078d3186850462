#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ferry/ferry.h"
#include "tests/conformance/random.h"

namespace ferry::conformance {

/// A reduction, and what it means. Its results do not depend on the order of its operands.
struct Combiner {
  Reduction reduction;
  std::int64_t to_size = 0;
  std::int64_t from_size = 0;
  std::function<void(std::byte* to, const std::byte* from)> apply;
  /// Writes a value that keeps the arithmetic exact. Empty if any bytes do.
  std::function<void(std::byte* value, Random& random)> draw;
};

/// A built-in reduction, or now and then one of `users`.
Combiner draw_combiner(Random& random, std::span<const Combiner> users);

/// A user's reduction whose destination is too wide for atomics, and wider than its source.
struct Moments {
  struct To {
    std::uint32_t count;
    std::uint32_t sum;
    std::uint32_t squares;
  };
  using From = std::uint16_t;

  static From identity() { return 0; }
  FERRY_HOST_DEVICE static void apply(To& to, const From& from) {
    to.count += from != 0 ? 1 : 0;
    to.sum += from;
    to.squares += std::uint32_t{from} * from;
  }
  FERRY_HOST_DEVICE static void fold(From& to, const From& from) { to += from; }
};

/// A user's reduction that fits an atomic word.
struct SaturatingSum {
  using To = std::uint32_t;
  using From = std::uint32_t;

  static From identity() { return 0; }
  FERRY_HOST_DEVICE static void apply(To& to, const From& from) {
    to = to + (from >> 4) < to ? UINT32_MAX : to + (from >> 4);
  }
  FERRY_HOST_DEVICE static void fold(From& to, const From& from) { to += from; }
};

/// Both of those, as built for the host alone, or by a GPU's compiler.
std::vector<Combiner> user_combiners(Reduction moments, Reduction saturating_sum);
std::vector<Combiner> host_combiners();
/// Defined by per_compiler.hip, which only programs with a device link.
std::vector<Combiner> device_combiners();

}  // namespace ferry::conformance
