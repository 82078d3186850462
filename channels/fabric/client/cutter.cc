#include "channels/fabric/client/cutter.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

namespace ferry::fabric {
namespace {

std::uintptr_t number_of(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

template <class Index>
ByteVector indices_of(std::span<std::byte* const> addresses, std::uintptr_t lowest, int shift) {
  ByteVector indices(addresses.size() * sizeof(Index));
  std::byte* next = indices.data();
  for (const std::byte* address : addresses) {
    const auto index = static_cast<Index>((number_of(address) - lowest) >> shift);
    std::memcpy(next, &index, sizeof index);
    next += sizeof index;
  }
  return indices;
}

}  // namespace

Cutter::Cutter(Task& task, Workbench& bench)
    : task_(task),
      bench_(bench),
      crossing_(*task.step, bench.surroundings.remote),
      nests_(nests_of(*task.step)) {}

std::shared_ptr<Import> Cutter::likely_region() const {
  const Nest& nest = nests_[nest_];
  const Operand& operand = nest.*crossing_.far.operand;
  if (crossing_.indirect == nullptr) {
    const bool matters = cuts_.empty() && crossing_.has_many_elements(nest) &&
                         nest.element >= bench_.surroundings.costs.long_run_bytes;
    return matters ? bench_.regions.find(task_.address(operand)) : nullptr;
  }
  const std::optional<Lookup>& lookup = crossing_.indirect->*crossing_.far.lookup;
  if (!lookup) return bench_.regions.find(task_.address(operand));
  if (lookup->target->patches.empty()) return nullptr;
  return bench_.regions.find(task_.address(lookup->target->patches[0].corner));
}

std::int64_t Cutter::most_points() const {
  if (crossing_.indirect != nullptr) return kPlacesBytes / sizeof(std::uint64_t);
  const Points* points = crossing_.points;
  if (points == nullptr || points->order.empty()) return 1;
  // A tile may cut the boxes at its ends into a few more.
  const BoxList& list = *points->boxes;
  const std::int64_t most_boxes = kPlacesBytes / most_box_bytes(list.rank);
  const auto boxes = static_cast<std::int64_t>(list.box_of(points->first + points->count - 1) -
                                               list.box_of(points->first) + 4 * list.rank);
  return boxes <= most_boxes ? points->count : most_boxes;
}

/// In a region that RMA cannot reach, such as most GPUs' memory, each run would take a request.
bool Cutter::goes_by_runs(const Nest& nest) const {
  if (!crossing_.goes_by_runs(nest, bench_.surroundings.costs)) return false;
  const std::shared_ptr<Import> region = likely_region();
  return !region || !region->granted || region->rma || !crossing_.is_dense(nest);
}

void Cutter::begin_nest() {
  const Nest& nest = nests_[nest_];
  const bool by_runs = goes_by_runs(nest);
  const ReductionTable* reduction = crossing_.step.reduction.get();
  cuts_.push_back({{reduction != nullptr ? 1 : nest.element, 1, 1}});
  for (const Axis& axis : nest.axes) {
    cuts_.push_back({{axis.extent, axis.*crossing_.near.stride, axis.*crossing_.far.stride}});
  }
  Cut points{{crossing_.point_count(), (nest.*crossing_.near.walk).per_point}};
  points.over_points = true;
  if (points.extent == 1) points.packed = 0;
  cuts_.push_back(points);
  std::sort(cuts_.begin() + 1, cuts_.end(), [](const Cut& a, const Cut& b) {
    const auto pace = [](const Cut& cut) {
      return cut.over_points && cut.packed == 0 ? INT64_MAX : std::abs(cut.packed);
    };
    return pace(a) < pace(b);
  });

  std::int64_t span = reduction != nullptr ? reduction->from_size : 1;
  std::int64_t volume = reduction != nullptr ? reduction->to_size : 1;
  whole_ = nests_.size() == 1;
  for (bool full = false; Cut & cut : cuts_) {
    const std::int64_t pace = std::abs(cut.packed);
    if (!full) {
      cut.tile = std::min({cut.extent, kMostMoveBytes / volume,
                           pace != 0 ? (kPayloadBytes - span) / pace + 1 : INT64_MAX,
                           cut.over_points ? most_points() : INT64_MAX});
    }
    span += (cut.tile - 1) * pace;
    volume *= cut.tile;
    whole_ &= cut.tile == cut.extent;
    // Each point of an indirect tile has a run of its own, so that any can be left out.
    full |= by_runs || cut.tile < cut.extent || (cut.over_points && crossing_.indirect != nullptr);
  }
}

Cutter::Tile Cutter::next_tile() {
  if (cuts_.empty()) begin_nest();
  const Step& step = crossing_.step;
  Tile tile{.recipe = {.fills = crossing_.fills,
                       .element = nests_[nest_].element,
                       .shared = step.shared || (step.repeats && !whole_),
                       .repeats = step.repeats}};
  Recipe& recipe = tile.recipe;
  for (const Cut& cut : cuts_) {
    const std::int64_t count = std::min(cut.tile, cut.extent - cut.at);
    if (cut.over_points) {
      tile.points = {cut.at, cut.at + count};
      recipe.points.packed = cut.packed;
      continue;
    }
    tile.shift.packed += cut.at * cut.packed;
    tile.shift.far += cut.at * cut.far;
    if (&cut == cuts_.data()) {
      if (!step.reduction) recipe.element = count;
      tile.bytes = step.reduction ? step.reduction->from_size : count;
    } else if (count > 1) {
      recipe.loops.push_back({count, cut.packed, cut.far});
      tile.bytes += (count - 1) * std::abs(cut.packed);
      recipe.packed_offset -= (count - 1) * std::min<std::int64_t>(cut.packed, 0);
    }
  }
  if (const ReductionTable* table = step.reduction.get()) {
    recipe.reduction = {table->built_in, table->scalar, table->built_in ? "" : clipped(table->name),
                        table->from_size};
  }
  return tile;
}

void Cutter::cut(std::list<Piece>& pieces) {
  const Tile tile = next_tile();
  crossing_.indirect != nullptr ? cut_indirect(tile, pieces) : cut_direct(tile, pieces);
  for (Cut& cut : cuts_) {
    if ((cut.at += cut.tile) < cut.extent) return;
    cut.at = 0;
  }
  cuts_.clear();
  ++nest_;
}

const std::shared_ptr<Import>& Cutter::region_at(const std::byte* address) {
  if (!region_ || !region_->range.holds(address)) region_ = bench_.regions.find(address);
  if (!region_) {
    throw Error(Code::invalid_argument,
                "a view of remote memory reaches outside the regions that are imported");
  }
  return region_;
}

Piece Cutter::piece_of(const Tile& tile, std::int64_t count, std::byte* near,
                       const std::byte* far) {
  const Recipe& recipe = tile.recipe;
  const std::int64_t across = (count - 1) * recipe.points.packed;
  const std::int64_t before = recipe.packed_offset - std::min<std::int64_t>(across, 0);
  far = host::displaced(far, tile.shift.far);
  Piece piece{.region = region_at(far),
              .offset = far - region_->range.begin(),
              .gets = crossing_.gets,
              .in_bulk = crossing_.step.transfer_bytes >= kTuning.bulk_bytes,
              .payload = {near + tile.shift.packed - before,
                          static_cast<std::size_t>(tile.bytes + std::abs(across))}};
  const Step& step = crossing_.step;
  const MemoryInfo& memory = bench_.surroundings.memories[(piece.gets ? step.to : step.from).id];
  if (memory.kind == MemoryKind::device && !crossing_.fills) piece.device = memory.number;
  if (count > 1 || !recipe.loops.empty() || recipe.reduction) {
    piece.recipe = recipe;
    piece.recipe->points.extent = count;
    piece.recipe->packed_offset = before;
  }
  return piece;
}

void Cutter::cut_direct(const Tile& tile, std::list<Piece>& pieces) {
  const Nest& nest = nests_[nest_];
  const Walk& far_walk = nest.*crossing_.far.walk;
  const std::byte* far_origin = task_.address(nest.*crossing_.far.operand);
  std::byte* near = task_.address(nest.*crossing_.near.operand);
  const std::byte* far = far_origin;
  const std::int64_t first = tile.points.begin;
  if (crossing_.points != nullptr && !crossing_.points->order.empty()) {
    host::for_each_box(*crossing_.points, {first, first + 1}, [&](const host::PointBox& box) {
      near = host::displaced(near, box.offset(nest.*crossing_.near.walk));
      far = host::displaced(far, box.offset(far_walk));
    });
  }
  const std::int64_t count = tile.points.end - first;
  Piece& piece = pieces.emplace_back(piece_of(tile, count, near, far));
  if (count == 1 || !piece.recipe) return;
  piece.offset += static_cast<std::int64_t>(number_of(far_origin) - number_of(far)) +
                  first * far_walk.per_point;
  piece.boxes = *crossing_.points;
  piece.boxes.first += first;
  piece.boxes.count = count;
  piece.recipe->points.far = far_walk.per_point;
  piece.recipe->boxes = {0, piece.boxes.first, piece.boxes.order, far_walk.per_coordinate};
  piece.recipe->boxes->strides.resize(piece.boxes.order.size());
}

void Cutter::cut_indirect(const Tile& tile, std::list<Piece>& pieces) {
  if (!locator_) locator_ = std::make_unique<host::PointLocator>(*crossing_.indirect, task_);
  const std::int64_t count = tile.points.end - tile.points.begin;
  std::vector<std::byte*>& near = bench_.near;
  std::vector<std::byte*>& far = bench_.far;
  near.resize(static_cast<std::size_t>(count));
  far.resize(near.size());
  BadPoints bad;
  locator_->locate(tile.points, (crossing_.gets ? far : near).data(),
                   (crossing_.gets ? near : far).data(), bad);
  if (bad.count != 0 && crossing_.indirect->counts_bad) {
    task_.bad = {task_.bad.count + bad.count, task_.bad.count != 0 ? task_.bad.first : bad.first};
  }
  const auto in_region = [&](const std::byte* address) {
    return region_->range.holds(host::displaced(address, tile.shift.far));
  };
  if (bad.count == 0) {
    Piece piece = piece_of(tile, count, near[0], far[0]);
    if (std::ranges::all_of(far, in_region))
      return index(pieces.emplace_back(std::move(piece)), far);
  }
  sort_out(tile, pieces);
}

/// Leaves out the bad points of a tile, and makes a piece of the rest for each region.
void Cutter::sort_out(const Tile& tile, std::list<Piece>& pieces) {
  struct Group {
    std::vector<std::byte*> homes;
    std::vector<std::byte*> far;
  };
  const auto bytes = static_cast<std::size_t>(tile.bytes);
  std::map<std::shared_ptr<Import>, Group> groups;
  for (std::size_t i = 0; i < bench_.far.size(); ++i) {
    if (bench_.near[i] == nullptr) continue;
    std::byte* home = bench_.near[i] + tile.shift.packed - tile.recipe.packed_offset;
    if (std::byte* far = bench_.far[i]) {
      Group& group = groups[region_at(host::displaced(far, tile.shift.far))];
      group.homes.push_back(home);
      group.far.push_back(far);
    } else if (crossing_.gets && crossing_.indirect->reads_zeros) {
      std::memset(home, 0, bytes);
    }
  }

  // Points that all have one source need no copy.
  Tile packed = tile;
  if (tile.recipe.points.packed != 0) packed.recipe.points.packed = tile.bytes;
  for (auto& [region, group] : groups) {
    std::byte* first = group.homes[0] - tile.shift.packed + tile.recipe.packed_offset;
    Piece& piece =
        pieces.emplace_back(piece_of(packed, std::ssize(group.far), first, group.far[0]));
    index(piece, group.far);
    if (piece.payload.size() == bytes) continue;
    piece.copy.resize(piece.payload.size());
    piece.payload = piece.copy;
    for (std::size_t i = 0; i < group.homes.size() && !piece.gets; ++i) {
      std::memcpy(&piece.copy[i * bytes], group.homes[i], bytes);
    }
    if (piece.gets) piece.homes = std::move(group.homes);
  }
}

/// The unit is as large as it can be, so that the owner's kernels see how the points are aligned.
void Cutter::index(Piece& piece, std::span<std::byte* const> far) {
  if (far.size() == 1 || !piece.recipe) return;
  const std::uintptr_t first = number_of(far[0]);
  std::uintptr_t lowest = first;
  std::uintptr_t highest = first;
  std::uintptr_t differences = 0;
  for (const std::byte* address : far) {
    lowest = std::min(lowest, number_of(address));
    highest = std::max(highest, number_of(address));
    differences |= number_of(address) ^ first;
  }
  constexpr std::uintptr_t kLargestUnit = 1 << 20;
  const int shift = std::countr_zero(differences | kLargestUnit);
  const bool narrow = (highest - lowest) >> shift < UINT32_MAX;
  piece.offset -= static_cast<std::int64_t>(first - lowest);
  piece.recipe->points.far = std::int64_t{1} << shift;
  piece.recipe->index_bytes = narrow ? sizeof(std::uint32_t) : sizeof(std::uint64_t);
  piece.places = narrow ? indices_of<std::uint32_t>(far, lowest, shift)
                        : indices_of<std::uint64_t>(far, lowest, shift);
}

}  // namespace ferry::fabric
