// The regions of a second process, over loopback.

#include <cstdlib>

#include "ferry/network.h"
#include "tests/channels/fabric/peer.h"
#include "tests/model/world.h"

namespace ferry::model {
namespace {

/// It belongs to a further engine of this process, where any part of it is quick to reach.
Expanse remote_expanse(Engine& engine, const EngineOptions& options) {
  struct Owner {
    explicit Owner(const EngineOptions& given) : engine(given) {}

    Expanse expanse = host_expanse();
    Engine engine;
    Export exported = network(engine).export_region(expanse.buffer, Access::read_write);
  };
  const auto owner = std::make_shared<Owner>(options);
  return {network(engine).import_region(owner->exported.handle()),
          [owner](auto... arguments) { owner->expanse.write(arguments...); },
          [owner](auto... arguments) { owner->expanse.read(arguments...); }};
}

World world(const char* name, const char* provider) {
  const EngineOptions options = test::network_options(provider);
  // ThreadSanitizer cannot see an order that passes through another process. This one has read its
  // options already, so only the peer is silenced.
  setenv("TSAN_OPTIONS", "report_bugs=0", 1);
  // One process serves every engine of the world, from when the first needs it.
  const auto peer = std::make_shared<std::shared_ptr<test::Peer>>();
  return {.name = name,
          .share = 50,
          .graphs = 20,
          .options = options,
          .places =
              [=](Engine& engine) {
                if (!*peer) *peer = std::make_shared<test::Peer>(options);
                return std::vector{test::remote_place(engine, *peer)};
              },
          .expanse = [=](Engine& engine) { return remote_expanse(engine, options); }};
}

INSTANTIATE_TEST_SUITE_P(Network, InWorld,
                         testing::Values(world("Tcp", "tcp"), world("Shm", "shm")),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ferry::model
