#pragma once

// What the programs `ferry-peer-NAME` share. Each is run as
//
//   ferry-peer-NAME WORKLOAD ROUTE SECONDS PROVIDER [PLUGIN]...
//
// and times the first case of the file. It prints "microseconds: TIME", "failed: CAUSE", or neither
// if it has no way to do the case. An idle engine gives it memory of the same kinds as Ferry had.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/bench/setup.h"
#include "harness/check/pattern.h"
#include "harness/support/timing.h"
#include "harness/workload/indices.h"
#include "harness/workload/route.h"

namespace ferry::harness {

struct Order {
  Case spec{};
  Route route{};
  Seconds budget{};
  Setup setup{};
};

/// A case whose arrays exist and hold their data. The addresses are those of their slots.
struct Job {
  const Order& order;
  const Geometry& geometry;
  const std::byte* from;
  std::byte* to;
  const std::byte* indices;
  std::span<const std::byte> fill_value;
};

/// Does the job once, and gives the time that it took.
using Run = std::function<Microseconds()>;
/// Does the preparing that is not timed: plans, datatypes, lists of rows.
using Way = std::function<Run(const Job&)>;

template <class Work>
Run timed(Work work) {
  return [work = std::move(work)] { return elapsed(work); };
}

class Baseline {
 public:
  virtual ~Baseline() = default;

  /// What a programmer might try. The fastest that gives the right bytes counts.
  virtual std::vector<Way> ways(const Order& order, const Geometry& geometry) = 0;
  /// Numbers, if it does arithmetic on what it copies, which arbitrary bytes would not survive.
  virtual Content content() const { return Content::bytes; }
  /// Where several processes share the job, the fault that counts for all of them.
  virtual std::optional<std::string> agree(std::optional<std::string> fault) { return fault; }
};

/// The whole of a program's `main`.
int run_baseline(Baseline& baseline, int argc, char** argv);

}  // namespace ferry::harness
