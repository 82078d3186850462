#include "harness/bench/planning.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <random>

#include "harness/workload/case.h"

namespace ferry::harness {
namespace {

constexpr std::int64_t kShapesARound = 256;
constexpr std::int64_t kBoxes = std::int64_t{1} << 16;
constexpr std::int64_t kBoxPitch = 5;

/// Tiny transposes whose strides are all different, so that none finds another's plan.
class Shapes {
 public:
  explicit Shapes(std::size_t rank) : extents_(Point::filled(rank, 2)) {
    std::iota(from_.begin(), from_.end(), 1);
  }

  /// Whether the last copy left the right bytes.
  bool is_right() const {
    for (std::size_t point = 0; point < std::size_t{1} << extents_.size(); ++point) {
      std::int64_t offset = 0;
      for (std::size_t d = 0; d < extents_.size(); ++d)
        offset += (point >> d & 1) != 0 ? strides_[d] : 0;
      if (to_[point] != from_[offset]) return false;
    }
    return true;
  }

  /// The time to submit a round of new shapes, less that of a round whose shape is known.
  Microseconds time_planning(Engine& engine) {
    std::vector<Transfer> fresh;
    for (std::int64_t i = 0; i < kShapesARound; ++i) fresh.push_back(next());
    const std::vector<Transfer> known(fresh.size(), fresh.back());
    const auto time = [&](const std::vector<Transfer>& transfers) {
      return elapsed([&] {
        for (const Transfer& transfer : transfers) engine.copy(transfer).wait().check();
      });
    };
    const Microseconds with_planning = time(fresh);
    return (with_planning - time(known)) / kShapesARound;
  }

 private:
  static constexpr std::int64_t kStrides = std::int64_t{1} << 16;

  /// Strides come round again only long after the cache has dropped their plans.
  Transfer next() {
    strides_ = Layout::dense(row_major(extents_), 1).parts()[0].strides;
    strides_[0] += ++serial_ % kStrides;
    return {.from = view(from_.data(), Layout::strided(Box::of(extents_), 1, strides_)),
            .to = view(to_.data(), column_major(extents_))};
  }

  Point extents_;
  Point strides_;
  std::int64_t serial_ = 0;
  std::vector<std::uint8_t> from_ = std::vector<std::uint8_t>(2 * kStrides);
  std::vector<std::uint8_t> to_ = std::vector<std::uint8_t>(product(extents_));
};

/// The time from a shuffled list of small boxes to a planned copy, for each box.
Microseconds time_sparse(Engine& engine, std::size_t rank, Seconds budget) {
  const std::int64_t side = std::llround(std::pow(kBoxes, 1 / static_cast<double>(rank)));
  const Shape shape = column_major(Point::filled(rank, side * kBoxPitch));
  std::vector<std::int64_t> cells(Box::of(Point::filled(rank, side)).volume());
  std::iota(cells.begin(), cells.end(), 0);
  std::mt19937 random(rank);
  std::shuffle(cells.begin(), cells.end(), random);
  std::vector<std::int64_t> words;
  for (std::int64_t cell : cells) {
    for (std::size_t d = 0; d < rank; ++d, cell /= side) words.push_back(cell % side * kBoxPitch);
    for (std::size_t d = 0; d < rank; ++d)
      words.push_back(1 + static_cast<std::int64_t>(random() % 4));
  }
  const Buffer from = engine.allocate<std::byte>(Engine::host(), shape);
  const Buffer to = engine.allocate<std::byte>(Engine::host(), shape);
  const auto plan = [&] {
    engine.prepare({{.from = from, .to = to, .domain = Domain(rank, words)}});
  };
  return median_time(budget, plan) / static_cast<double>(cells.size());
}

Microseconds time_start() {
  std::optional<Engine> engine;
  return elapsed([&] { engine.emplace(EngineOptions{.plugins = std::vector<std::string>()}); });
}

}  // namespace

std::vector<LoadResult> run_planning(const Machine& machine, Seconds budget) {
  std::vector<LoadResult> results;
  for (std::size_t rank = 1; rank <= 4; ++rank) {
    Shapes shapes(rank);
    Engine& engine = machine.engine();
    const Microseconds new_shape =
        repeat(budget / kShapesARound, [&] { return shapes.time_planning(engine); }).median;
    results.push_back(
        {machine.outcome("planning", Route{.name = "host>host"}),
         {{"rank", "rank", static_cast<double>(rank), true},
          {"new_shape_microseconds", "new shape us", new_shape.count()},
          {"box_nanoseconds", "ns a box", 1000 * time_sparse(engine, rank, budget).count()},
          {"start_microseconds", "engine start us",
           repeat(budget / 4, time_start).median.count()}}});
    if (!shapes.is_right()) results.back().error = "a copy of a new shape left wrong bytes";
  }
  return results;
}

}  // namespace ferry::harness
