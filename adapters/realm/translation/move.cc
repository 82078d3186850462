#include "adapters/realm/translation/move.h"

#include <algorithm>
#include <vector>

namespace ferry::realm {
namespace {

/// Realm's loops take one value at a time, and so keep few lines on their way from memory. They are
/// given this much at once, with a later stretch prefetched.
constexpr std::int64_t kBatchBytes = 512;

void fetch_ahead(const std::byte* first, std::int64_t bytes) {
  constexpr std::int64_t kLine = 64;
  constexpr std::uintptr_t kDistance = 2048;
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(first) + kDistance;
  for (std::int64_t at = 0; at < bytes; at += kLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + at));
  }
}

bool same_array(const View& a, const View& b) {
  const auto same_base = [](const Base& x, const Base& y) {
    return x.address == y.address && x.memory == y.memory;
  };
  return std::ranges::equal(a.bases(), b.bases(), same_base) && a.bounds() == b.bounds();
}

View all_fields(std::span<const Move> moves, View Move::*side) {
  if (moves.size() == 1) return moves[0].*side;
  std::vector<View> views;
  views.reserve(moves.size());
  for (const Move& move : moves) views.push_back(move.*side);
  return View::of_fields(views);
}

Side all_values(std::span<const Move> moves) {
  std::vector<std::byte> packed;
  for (const Move& move : moves) packed.insert(packed.end(), move.value.begin(), move.value.end());
  return constant_bytes(packed);
}

Side side_of(std::span<const Move> moves, View Move::*side, Kind indirect) {
  View view = all_fields(moves, side);
  return moves[0].kind == indirect ? view.at(moves[0].indices) : Side(std::move(view));
}

}  // namespace

bool can_join(const Move& a, const Move& b) {
  return a.kind == b.kind && same_array(a.from, b.from) && same_array(a.to, b.to) &&
         same_array(a.indices, b.indices) && a.indices.layout() == b.indices.layout() &&
         a.indices.scalar() == b.indices.scalar() && a.with.table() == b.with.table() &&
         a.unique == b.unique;
}

Transfer transfer_of(std::span<const Move> moves, const Domain& domain) {
  const Move& first = moves[0];
  return {.from = first.kind == Kind::fill ? all_values(moves)
                                           : side_of(moves, &Move::from, Kind::gather),
          .to = side_of(moves, &Move::to, Kind::scatter),
          .domain = domain,
          .with = first.with,
          .unique = first.unique,
          // Where others may touch the destination, Realm's loop is atomic by itself.
          .exclusive = first.kind == Kind::reduction};
}

Reduction reduction_of(std::string name, ReductionLoop loop, const void* state, std::size_t to_size,
                       std::size_t from_size) {
  const auto run = [=](std::byte* to, std::int64_t to_stride, const std::byte* from,
                       std::int64_t from_stride, std::int64_t count) {
    const bool dense = to_stride == static_cast<std::int64_t>(to_size) &&
                       from_stride == static_cast<std::int64_t>(from_size);
    const std::int64_t batch = dense ? std::max<std::int64_t>(kBatchBytes / to_stride, 1) : count;
    for (std::int64_t done = 0; done < count; done += batch) {
      const std::int64_t values = std::min(batch, count - done);
      if (dense) {
        fetch_ahead(to + done * to_stride, values * to_stride);
        fetch_ahead(from + done * from_stride, values * from_stride);
      }
      loop(to + done * to_stride, to_stride, from + done * from_stride, from_stride, values, state);
    }
  };
  return Reduction(std::make_shared<const ReductionTable>(
      ReductionTable{.name = std::move(name),
                     .to_size = static_cast<std::int64_t>(to_size),
                     .from_size = static_cast<std::int64_t>(from_size),
                     .run_with_state = run}));
}

}  // namespace ferry::realm
