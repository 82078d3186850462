#include "tests/model/graphs.h"

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

namespace ferry::model {
namespace {

using conformance::Random;

rc::Gen<std::uint64_t> any_seed() {
  return rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
}

/// A failure spreads far, so most nodes succeed.
Node node_of(std::uint64_t seed) {
  using Kind = Node::Kind;
  Random random(seed);
  Node node{.kind = random.pick({Kind::move, Kind::move, Kind::move, Kind::move, Kind::move,
                                 Kind::drawn, Kind::merge, Kind::gate}),
            .seed = random.bits() % 1'000'000'000,
            .thread = static_cast<int>(random.below(kThreads)),
            .priority = random.pick({0, 0, 0, 0, 0, 1, 2, -1}),
            .cancelled = random.one_in(40),
            .lag = random.below(random.pick<std::size_t>({1, 4, 40}))};
  if (random.one_in(60))
    node.kind = random.pick({Kind::refused, Kind::failed_gate, Kind::dropped_gate});
  while (random.one_in(3)) node.after.push_back(random.below(8));
  return node;
}

Graph graph_of(std::uint64_t seed, std::vector<Node> nodes) {
  using Shutdown = Graph::Shutdown;
  Random random(seed);
  return {.nodes = std::move(nodes),
          .seed = seed,
          .shutdown = random.pick({Shutdown::when_done, Shutdown::when_done, Shutdown::at_once,
                                   Shutdown::in_a_callback}),
          .threadless = random.one_in(5),
          .tiny_staging = random.one_in(3),
          .few_in_flight = random.one_in(10)};
}

}  // namespace

Outcome run_graphs(const World& world, conformance::Seeds seeds) {
  const rc::Gen<Graph> graphs =
      rc::gen::apply(graph_of, any_seed(),
                     rc::gen::container<std::vector<Node>>(rc::gen::map(any_seed(), node_of)));
  Outcome total;
  const auto property = [&] {
    const Outcome outcome = run_graph(world, *graphs);
    if (!outcome.wrong.empty()) RC_FAIL(outcome.wrong);
    total.succeeded += outcome.succeeded;
    total.failed += outcome.failed;
  };
  // The public `rc::check` takes its seed and count from the environment alone.
  rc::detail::TestParams parameters;
  parameters.seed = seeds.first;
  parameters.maxSuccess = static_cast<int>(seeds.count);
  parameters.maxSize = 160;
  rc::detail::TestListenerAdapter silent;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, silent,
                                std::unordered_map<std::string, rc::detail::Reproduce>());
  if (!result.is<rc::detail::SuccessResult>()) {
    std::ostringstream text;
    rc::detail::printResultMessage(result, text);
    total.wrong = "FERRY_SEED=" + std::to_string(seeds.first) + ": " + text.str();
  }
  return total;
}

}  // namespace ferry::model
