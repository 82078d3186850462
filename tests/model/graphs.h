#pragma once

#include "tests/model/graph.h"

namespace ferry::model {

/// Runs `seeds.count` random graphs. The first that goes wrong is cut down as far as it still does.
Outcome run_graphs(const World& world, conformance::Seeds seeds);

}  // namespace ferry::model
