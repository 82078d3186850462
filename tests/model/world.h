#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "tests/conformance/suite.h"
#include "tests/model/expanse.h"

namespace ferry::model {

/// The memories that a test draws from, besides the host's, and how to start an engine with them.
struct World {
  std::string name{};
  /// Its part of a soak, in thousandths.
  std::uint64_t share = 0;
  /// How many graphs a short test runs. Each starts an engine.
  std::uint64_t graphs = 60;
  EngineOptions options{};
  std::function<std::vector<conformance::Place>(Engine&)> places{};
  std::function<Expanse(Engine&)> expanse{};
  std::function<std::vector<conformance::Combiner>()> user_reductions = conformance::host_combiners;
  /// Whether moving more than 2^32 elements there takes seconds, and not hours or a disk's room.
  bool takes_vast_counts = true;

  conformance::Scope scope(Engine& engine) const;
  friend std::ostream& operator<<(std::ostream& out, const World& world) {
    return out << world.name;
  }
};

/// Each program instantiates it with its worlds.
class InWorld : public testing::TestWithParam<World> {
 protected:
  void SetUp() override;
};

}  // namespace ferry::model
