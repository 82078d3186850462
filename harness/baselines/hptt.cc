// HPTT, for the permutations that can be put as ones of floats or doubles.

#include <hptt.h>
#include <omp.h>

#include <algorithm>
#include <climits>
#include <numeric>

#include "harness/baselines/baseline.h"
#include "harness/baselines/openmp.h"
#include "harness/workload/nests.h"

namespace ferry::harness {
namespace {

/// With a smaller budget HPTT estimates its plan. Its search takes up to 10 s.
constexpr Seconds kSearchBudget{0.2};

/// In HPTT's terms: A is the source, B the destination, and dimension 0 is the fastest.
struct Permutation {
  Nest nest{};
  std::int64_t unit = 0;
  std::vector<int> order{};
  std::vector<int> size{};
  std::vector<int> outer_a{};
  std::vector<int> outer_b{};
};

/// The extents of an array with these steps, which rise; none if there is no such array.
std::vector<int> outer_sizes(const std::vector<Axis>& axes, std::int64_t Axis::*side,
                             std::int64_t unit) {
  std::vector<int> sizes;
  if (axes[0].*side != unit) return {};
  for (std::size_t i = 0; i + 1 < axes.size(); ++i) {
    if (axes[i + 1].*side % axes[i].*side != 0) return {};
    sizes.push_back(static_cast<int>(axes[i + 1].*side / axes[i].*side));
  }
  sizes.push_back(static_cast<int>(axes.back().extent));
  return sizes;
}

std::optional<Permutation> as_permutation(const Geometry& geometry) {
  const std::vector<Nest> nests = nests_of(geometry, geometry.pieces[0], LikeFields::looped);
  const Nest& nest = nests[0];
  const std::int64_t unit = std::gcd(std::gcd(nest.size, 8), std::gcd(nest.from, nest.to));
  if (nests.size() > 1 || unit < 4) return {};

  std::vector<Axis> in_b = nest.axes;
  if (nest.size > unit) in_b.insert(in_b.begin(), {nest.size / unit, unit, unit});
  std::vector<Axis> in_a = in_b;
  std::sort(in_a.begin(), in_a.end(), [](Axis a, Axis b) { return a.from < b.from; });
  if (in_a == in_b) return {};

  Permutation found{.nest = nest,
                    .unit = unit,
                    .outer_a = outer_sizes(in_a, &Axis::from, unit),
                    .outer_b = outer_sizes(in_b, &Axis::to, unit)};
  if (found.outer_a.empty() || found.outer_b.empty()) return {};
  for (std::size_t i = 0; i < in_a.size(); ++i) {
    found.size.push_back(static_cast<int>(in_a[i].extent));
    found.order.push_back(
        static_cast<int>(std::find(in_a.begin(), in_a.end(), in_b[i]) - in_a.begin()));
  }
  return found;
}

template <class Number>
Run plan(const Permutation& shape, const Job& job) {
  const auto transpose = hptt::create_plan(
      shape.order, static_cast<int>(shape.order.size()), Number{1},
      reinterpret_cast<const Number*>(job.from + shape.nest.from), shape.size, shape.outer_a,
      Number{0}, reinterpret_cast<Number*>(job.to + shape.nest.to), shape.outer_b,
      job.order.budget < kSearchBudget ? hptt::ESTIMATE : hptt::MEASURE, omp_get_max_threads());
  return timed([transpose] { transpose->execute(); });
}

class Hptt final : public Baseline {
 public:
  std::vector<Way> ways(const Order& order, const Geometry& geometry) override {
    const Case& spec = order.spec;
    if (!on_host(order.route.from) || !on_host(order.route.to) || spec.op != Op::copy ||
        spec.requests != Requests::one || geometry.pieces.size() != 1 ||
        std::max(geometry.source.size, geometry.destination.size) / 4 > INT_MAX) {
      return {};
    }
    const std::optional<Permutation> shape = as_permutation(geometry);
    if (!shape) return {};
    return {pinned([shape](const Job& job) {
      return shape->unit == 4 ? plan<float>(*shape, job) : plan<double>(*shape, job);
    })};
  }

  Content content() const override { return Content::numbers; }
};

}  // namespace
}  // namespace ferry::harness

int main(int argc, char** argv) {
  ferry::harness::Hptt baseline;
  return run_baseline(baseline, argc, argv);
}
