#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "tests/model/world.h"

namespace ferry::model {

inline constexpr int kThreads = 3;

/// One event of a graph. Any list of nodes is a graph, so a failing one can be cut down freely.
struct Node {
  enum class Kind : std::uint8_t {
    move,     ///< A transfer on the `Board`, behind those whose bytes it needs.
    drawn,    ///< A case of the conformance suite, on arrays of its own.
    refused,  ///< A transfer with no destination.
    merge,
    gate,          ///< A user event that is triggered,
    failed_gate,   ///< failed,
    dropped_gate,  ///< or dropped.
  };

  Kind kind = Kind::move;
  std::uint64_t seed = 0;
  int thread = 0;
  int priority = 0;
  /// Further preconditions, by how far back they stand.
  std::vector<std::size_t> after{};
  bool cancelled = false;
  /// How many further nodes are submitted before another thread cancels it, or settles the gate.
  std::size_t lag = 0;
};

struct Graph {
  /// When the engine is destroyed, once the last node has been submitted.
  enum class Shutdown : std::uint8_t { when_done, at_once, in_a_callback };

  std::vector<Node> nodes{};
  std::uint64_t seed = 0;
  Shutdown shutdown = Shutdown::when_done;
  bool threadless = false;
  bool tiny_staging = false;
  bool few_in_flight = false;
};

std::ostream& operator<<(std::ostream& out, const Graph& graph);

struct Outcome {
  std::string wrong{};  ///< Empty if every status and byte was right.
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;  ///< Transfers that failed, and were right to.
};

/// Runs a graph on a new engine, and then one node after another on a plain reference.
Outcome run_graph(const World& world, const Graph& graph);

}  // namespace ferry::model
