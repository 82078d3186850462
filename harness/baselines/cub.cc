// CUB's batched copy, of every contiguous run of a case with several pieces. The list is on the
// device before the clock starts, which is CUB's best case.

#include "harness/baselines/cub.h"

#include <climits>

#include "harness/baselines/baseline.h"
#include "harness/workload/nests.h"

namespace ferry::harness {
namespace {

/// Past this, the list would outweigh the data.
constexpr std::int64_t kMostRuns = std::int64_t{1} << 24;

std::int64_t count_runs(const Geometry& geometry) {
  std::int64_t runs = 0;
  for (const Box& piece : geometry.pieces) {
    for (const Nest& nest : nests_of(geometry, piece, LikeFields::looped)) {
      std::int64_t turns = 1;
      for (const Axis& axis : nest.axes) turns *= axis.extent;
      runs += turns;
    }
  }
  return runs;
}

Run batched(const Job& job) {
  CopyList list;
  for (const Box& piece : job.geometry.pieces) {
    for (const Nest& nest : nests_of(job.geometry, piece, LikeFields::looped)) {
      nest.for_each(0, [&](std::int64_t from, std::int64_t to) {
        list.from.push_back(job.from + from);
        list.to.push_back(job.to + to);
        list.sizes.push_back(static_cast<unsigned>(nest.size));
      });
    }
  }
  return timed(prepare_batched_copy(list));
}

class Cub final : public Baseline {
 public:
  std::vector<Way> ways(const Order& order, const Geometry& geometry) override {
    const Route& route = order.route;
    const auto in_reach = [](Place place) {
      return place == Place::device || place == Place::pinned;
    };
    if (!route.uses(Place::device) || !in_reach(route.from) || !in_reach(route.to) ||
        order.spec.op != Op::copy || order.spec.requests == Requests::chain ||
        geometry.pieces.size() < 2 || geometry.payload() > UINT_MAX ||
        count_runs(geometry) > kMostRuns) {
      return {};
    }
    return {batched};
  }
};

}  // namespace
}  // namespace ferry::harness

int main(int argc, char** argv) {
  ferry::harness::Cub baseline;
  return run_baseline(baseline, argc, argv);
}
