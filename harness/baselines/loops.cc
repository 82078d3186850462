// What a programmer writes by hand within the host: OpenMP loops in the destination's order, with
// elements of a fixed size and `memcpy` for rows. No tiles, no intrinsics, no prefetching.

#include <array>
#include <cstring>
#include <type_traits>

#include "harness/baselines/baseline.h"
#include "harness/baselines/openmp.h"
#include "harness/workload/nests.h"

namespace ferry::harness {
namespace {

/// The size of the slabs that threads share out. A slab's fields are moved while it is cached.
constexpr std::int64_t kSlabBytes = 64 << 10;
constexpr std::int64_t kBlockPoints = 1024;

/// `Size` is a number, or a constant that stands for one.
template <class Size>
struct Add {
  Size size;
  void operator()(std::byte* to, const std::byte* from) const {
    auto* sums = reinterpret_cast<double*>(to);
    const auto* terms = reinterpret_cast<const double*>(from);
    for (std::size_t i = 0; i < size / sizeof(double); ++i) sums[i] += terms[i];
  }
};

template <class Size>
struct Copy {
  Size size;
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, size); }
};

template <std::int64_t Size>
using Fixed = std::integral_constant<std::int64_t, Size>;

/// Calls `body` with what moves one element.
template <class Body>
void with_move(bool sums, std::int64_t size, const Body& body) {
  if (sums) return size == 8 ? body(Add<Fixed<8>>{}) : body(Add<std::int64_t>{size});
  switch (size) {
    case 1: return body(Copy<Fixed<1>>{});
    case 2: return body(Copy<Fixed<2>>{});
    case 3: return body(Copy<Fixed<3>>{});
    case 4: return body(Copy<Fixed<4>>{});
    case 8: return body(Copy<Fixed<8>>{});
    case 12: return body(Copy<Fixed<12>>{});
    case 16: return body(Copy<Fixed<16>>{});
    case 24: return body(Copy<Fixed<24>>{});
    default: return body(Copy<std::int64_t>{size});
  }
}

template <class Move>
void move_row(Move move, Axis row, std::byte* __restrict to, const std::byte* __restrict from) {
  if (row.from == 0 && row.to == move.size) {  // A fill, in a form that vectorises.
    for (std::int64_t i = 0; i < row.extent; ++i) move(to + i * move.size, from);
  } else {
    for (std::int64_t i = 0; i < row.extent; ++i) move(to + i * row.to, from + i * row.from);
  }
}

/// Halves `box` across the destination's slowest dimensions, down to slabs.
void append_slabs(std::vector<Nest>& nests, const Geometry& geometry, const Box& box) {
  const Point& order = geometry.destination.storage.order;
  const std::int64_t most_points = 1024 + kSlabBytes / geometry.spec.record_size();
  for (std::size_t i = order.size(); product(box.extents) > most_points && i-- > 0;) {
    const std::int64_t d = order[i];
    if (box.extents[d] == 1) continue;
    Box half = box;
    half.extents[d] /= 2;
    append_slabs(nests, geometry, half);
    half.lo[d] += half.extents[d];
    half.extents[d] = box.extents[d] - half.extents[d];
    return append_slabs(nests, geometry, half);
  }
  for (Nest& nest : nests_of(geometry, box, LikeFields::apart)) nests.push_back(std::move(nest));
}

Run direct(const Job& job) {
  std::vector<Nest> nests;
  for (const Box& piece : job.geometry.pieces) append_slabs(nests, job.geometry, piece);
  return timed([nests, sums = job.geometry.spec.sums(), from = job.from, to = job.to] {
#pragma omp parallel for if (nests.size() > 1)
    for (const Nest& nest : nests) {
      const Axis row = nest.axes.empty() ? Axis{} : nest.axes[0];
      with_move(sums, nest.size, [&](auto move) {
        nest.for_each(1, [&](std::int64_t in, std::int64_t out) {
          move_row(move, row, to + out, from + in);
        });
      });
    }
  });
}

/// Calls `body` with the index array, as its own type.
template <class Body>
void with_indices(const Job& job, const Body& body) {
  const std::byte* list = job.indices + job.geometry.indices.start();
  if (job.geometry.spec.indexing.index_bytes == 4)
    return body(reinterpret_cast<const std::int32_t*>(list));
  body(reinterpret_cast<const std::int64_t*>(list));
}

/// Moves one field of the points from `first` on, to or from these positions of the target.
template <class Position>
void move_points(const Job& job, std::size_t field, std::int64_t first,
                 std::span<const Position> positions) {
  const Array::Field in = job.geometry.source.fields[field];
  const Array::Field out = job.geometry.destination.fields[field];
  const bool gathers = job.geometry.spec.gathers();
  const std::byte* from = job.from + in.offset(gathers ? 0 : first);
  std::byte* to = job.to + out.offset(gathers ? first : 0);
  with_move(job.geometry.spec.sums(), in.size, [=](auto move) {
    std::byte* next_to = to;
    const std::byte* next_from = from;
    if (gathers) {
      for (const Position at : positions)
        move(std::exchange(next_to, next_to + out.pitch), from + at * in.pitch);
    } else {
      for (const Position at : positions)
        move(to + at * out.pitch, std::exchange(next_from, next_from + in.pitch));
    }
  });
}

/// Indices of several coordinates are flattened first, which keeps the loops that miss the cache
/// short.
template <class Index>
void move_block(const Job& job, std::size_t field, const Index* list, std::int64_t first) {
  const std::size_t count = std::min(kBlockPoints, job.geometry.points - first);
  const Point& steps = job.geometry.target().steps;
  const std::size_t rank = steps.size();
  list += first * rank;
  if (rank == 1) return move_points<Index>(job, field, first, {list, count});
  std::array<std::int64_t, kBlockPoints> flat{};
  for (std::size_t d = 0; d < rank; ++d) {
    const std::int64_t step = steps[d];
    for (std::size_t i = 0; i < count; ++i) flat[i] += list[i * rank + d] * step;
  }
  move_points<std::int64_t>(job, field, first, {flat.data(), count});
}

Run points(const Job& job) {
  return timed([job] {
    const Geometry& geometry = job.geometry;
    for (std::size_t field = 0; field < geometry.source.fields.size(); ++field) {
      // Threads would race on indices that repeat.
#pragma omp parallel for if (geometry.spec.gathers() || geometry.spec.unique)
      for (std::int64_t first = 0; first < geometry.points; first += kBlockPoints) {
        with_indices(job, [&](const auto* list) { move_block(job, field, list, first); });
      }
    }
  });
}

/// Where each range lands is known beforehand, as it is to the owner of a CSR matrix.
Run ranges(const Job& job) {
  std::vector<std::int64_t> starts{0};
  for (const Range range : job.geometry.ranges) {
    starts.push_back(starts.back() + range.end - range.begin);
  }
  return timed([job, starts] {
    for (std::size_t field = 0; field < job.geometry.source.fields.size(); ++field) {
      const Array::Field in = job.geometry.source.fields[field];
      const Array::Field out = job.geometry.destination.fields[field];
      with_indices(job, [&](const auto* list) {
#pragma omp parallel for
        for (std::size_t i = 0; i < starts.size() - 1; ++i) {
          std::memcpy(job.to + out.offset(starts[i]), job.from + in.offset(list[2 * i]),
                      (starts[i + 1] - starts[i]) * in.size);
        }
      });
    }
  });
}

/// Whether the array starts at the origin, with dimension 0 fastest.
bool is_ordinary(const Array& array) {
  return array.position(Point::filled(array.steps.size(), 0)) == 0 && array.steps[0] == 1;
}

class Loops final : public Baseline {
 public:
  std::vector<Way> ways(const Order& order, const Geometry& geometry) override {
    const Case& spec = order.spec;
    // A loop has no events, which are what the small cases and chains time.
    if (!on_host(order.route.from) || !on_host(order.route.to) || spec.group == "small" ||
        spec.requests == Requests::chain) {
      return {};
    }
    if (!spec.indirect()) return {pinned(direct)};
    if (spec.pieces.kind != PieceKind::whole || !is_ordinary(geometry.source) ||
        !is_ordinary(geometry.destination)) {
      return {};
    }
    if (spec.op != Op::gather_ranges) return {pinned(points)};
    if (spec.source.interleaved || spec.destination.interleaved) return {};
    return {pinned(ranges)};
  }
};

}  // namespace
}  // namespace ferry::harness

int main(int argc, char** argv) {
  ferry::harness::Loops baseline;
  return run_baseline(baseline, argc, argv);
}
