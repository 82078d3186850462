#include "harness/workload/indices.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "harness/support/random.h"

namespace ferry::harness {
namespace {

constexpr std::int64_t kClusterLength = 64;
/// How often a `repeated` index occurs on average.
constexpr std::int64_t kRepeats = 16;

/// The points of the target are numbered with dimension 0 fastest.
using Numbers = std::vector<std::int64_t>;

bool distinct(const Case& spec) {
  return spec.op == Op::scatter && spec.indexing.order != IndexOrder::repeated;
}

Numbers draw_freely(std::int64_t count, const Point& target, Random& random) {
  Numbers numbers(count);
  for (std::int64_t& number : numbers) {
    std::int64_t step = 1;
    for (const std::int64_t extent : target) {
      number += step * random.below(extent);
      step *= extent;
    }
  }
  return numbers;
}

Numbers draw_distinct(std::int64_t count, const Point& target, Random& random) {
  Numbers numbers(product(target));
  std::iota(numbers.begin(), numbers.end(), 0);
  for (std::int64_t i = 0; i < count; ++i) {
    std::swap(numbers[i], numbers[i + random.below(std::ssize(numbers) - i)]);
  }
  numbers.resize(count);
  return numbers;
}

void shuffle_clusters(Numbers& numbers, Random& random) {
  const auto cluster = [&](std::int64_t i) { return numbers.begin() + i * kClusterLength; };
  for (std::int64_t i = std::ssize(numbers) / kClusterLength - 1; i > 0; --i) {
    const std::int64_t other = random.below(i + 1);
    if (other != i) std::swap_ranges(cluster(i), cluster(i + 1), cluster(other));
  }
}

Numbers draw_numbers(const Case& spec) {
  const std::int64_t count = spec.extents[0];
  const IndexOrder order = spec.indexing.order;
  Random random;
  Numbers numbers =
      (distinct(spec) ? draw_distinct : draw_freely)(count, spec.indexing.target, random);
  if (order == IndexOrder::sorted || order == IndexOrder::clustered) {
    std::sort(numbers.begin(), numbers.end());
  }
  if (order == IndexOrder::clustered) shuffle_clusters(numbers, random);
  if (order == IndexOrder::repeated) {
    const std::int64_t pool = 1 + count / kRepeats;
    for (std::int64_t i = pool; i < count; ++i) numbers[i] = numbers[random.below(pool)];
  }
  return numbers;
}

}  // namespace

Indices draw_indices(const Geometry& geometry) {
  const Case& spec = geometry.spec;
  if (!spec.indirect()) return {};
  Indices indices{.image = std::vector<std::byte>(geometry.indices.slot_size())};
  std::byte* next = indices.image.data() + geometry.indices.start();
  const auto store = [&next]<class Index>(Index index) {
    std::memcpy(next, &index, sizeof index);
    next += sizeof index;
  };
  const auto append = [&](std::int64_t coordinate) {
    if (spec.indexing.index_bytes == 4) return store(static_cast<std::int32_t>(coordinate));
    store(coordinate);
  };

  if (spec.op == Op::gather_ranges) {
    indices.positions.reserve(spec.extents[0]);
    for (const Range& range : geometry.ranges) {
      append(range.begin);
      append(range.end - 1);
      const std::int64_t first = geometry.target().position({range.begin});
      for (std::int64_t i = 0; i < range.end - range.begin; ++i) {
        indices.positions.push_back(first + i);
      }
    }
    return indices;
  }

  const Point& target = spec.indexing.target;
  Point point = target;
  indices.positions = draw_numbers(spec);
  for (std::int64_t& entry : indices.positions) {
    std::int64_t number = entry;
    for (std::size_t d = 0; d < target.size(); ++d) {
      point[d] = number % target[d];
      number /= target[d];
      append(point[d]);
    }
    entry = geometry.target().position(point);
  }
  return indices;
}

std::int64_t bytes_to_draw_indices(const Geometry& geometry) {
  const Case& spec = geometry.spec;
  if (!spec.indirect()) return 0;
  const std::int64_t numbers = distinct(spec) ? product(spec.indexing.target) : spec.extents[0];
  return geometry.indices.slot_size() + numbers * std::int64_t{sizeof(std::int64_t)};
}

}  // namespace ferry::harness
