#include "tests/model/world.h"

#include <sys/resource.h>

#include "tests/support/engines.h"

namespace ferry::model {

conformance::Scope World::scope(Engine& engine) const {
  std::vector<conformance::Place> all = places ? places(engine) : std::vector<conformance::Place>();
  all.push_back(conformance::host_place());
  return {.from = all, .to = all, .user_reductions = user_reductions()};
}

void InWorld::SetUp() {
  if (!test::try_engine(GetParam().options)) GTEST_SKIP() << "no GPU";
  // Each array in a file keeps it open.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace ferry::model
