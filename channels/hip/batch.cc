#include "channels/hip/batch.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "channels/hip/tuning.h"
#include "kernels/hip/hardware.h"

namespace ferry::hip {
namespace {

constexpr std::int64_t kPatternBytes = sizeof(Move::from);

static_assert(kChannelTuning.most_batched_value_bytes <= std::int64_t{Ring::kAlignment});
static_assert(kChannelTuning.batch_slices * (sizeof(Move) + Ring::kAlignment) <=
              Ring::kPromisedBytes);

/// Fills in the rest of a move whose `from` and `to` are set. Its size is known to be small.
bool shape(Move& move, std::int64_t run, std::span<const Axis> axes) {
  if (axes.size() > Move::kMaxLoops) return false;
  std::uint64_t bits = (move.constant ? 0 : move.from) | move.to | run | kWordBytes;
  for (const Axis& axis : axes) {
    if (!std::in_range<std::int32_t>(axis.from) || !std::in_range<std::int32_t>(axis.to)) {
      return false;
    }
    bits |= axis.from | axis.to;
  }
  const int shift = std::countr_zero(bits);
  move.granule_bytes = static_cast<std::uint8_t>(1 << shift);
  move.granule_stride = move.granule_bytes;
  move.loops = static_cast<std::uint8_t>(axes.size());
  move.granules = static_cast<std::uint32_t>(run >> shift);
  std::uint32_t inner = move.granules;
  for (std::size_t loop = 0; loop < axes.size(); ++loop) {
    move.inner_extents[loop] = std::exchange(inner, static_cast<std::uint32_t>(axes[loop].extent));
    move.from_strides[loop] = static_cast<std::int32_t>(axes[loop].from);
    move.to_strides[loop] = static_cast<std::int32_t>(axes[loop].to);
    move.granules *= inner;
  }
  return true;
}

/// Describes a fill whose value can travel in the move itself.
bool shape_constant(Move& move, const Nest& nest, const std::byte* value) {
  const auto varies = [](const Axis& axis) { return axis.from != 0; };
  if (kPatternBytes % nest.element != 0 || std::ranges::any_of(nest.axes, varies)) return false;
  auto* pattern = reinterpret_cast<std::byte*>(&move.from);
  for (std::int64_t i = 0; i < kPatternBytes; ++i) pattern[i] = value[i & (nest.element - 1)];
  move.constant = true;
  const std::span<const Axis> axes = nest.axes;
  const bool dense = !axes.empty() && axes[0].to == nest.element;
  return shape(move, nest.element * (dense ? axes[0].extent : 1), axes.subspan(dense ? 1 : 0)) &&
         move.granule_bytes >= nest.element;
}

/// Describes a fill whose value will be put in the ring; until then `from` is an offset into it.
bool shape_fill(Move& move, const Task& task, const Nest& nest, std::int64_t value_size) {
  if (shape_constant(move, nest, task.address(nest.from))) return true;
  move.constant = false;
  move.from = static_cast<std::uint64_t>(nest.from.offset);
  return value_size <= kChannelTuning.most_batched_value_bytes &&
         shape(move, nest.element, nest.axes);
}

/// Whether each element is written to a sector of its own, and does not fill it.
bool leaves_many_sectors_open(const Move& move, const Nest& nest) {
  return move.granules >= kChannelTuning.least_lonely_granules && nest.element < kSectorBytes &&
         !nest.axes.empty() && nest.axes[0].to >= kSectorBytes;
}

/// Makes one move of two lonely ones that differ only by a short offset, as opposite faces of a
/// box do. Granules that share a line then go in one access. Says whether it did.
bool interleave(Move& move, const Move& next) {
  const auto offset = static_cast<std::int64_t>(next.to - move.to);
  if (!move.lonely || move.constant || next.constant || move.inner_extents[0] != 1 ||
      next.from - move.from != next.to - move.to || !std::in_range<std::int16_t>(offset) ||
      next.granules != move.granules || next.granule_bytes != move.granule_bytes ||
      next.loops != move.loops || !std::ranges::equal(next.inner_extents, move.inner_extents) ||
      !std::ranges::equal(next.from_strides, move.from_strides) ||
      !std::ranges::equal(next.to_strides, move.to_strides)) {
    return false;
  }
  move.granule_stride = static_cast<std::int16_t>(offset);
  move.inner_extents[0] = 2;
  move.granules *= 2;
  return true;
}

std::int64_t most_granules(const Move& move, const Step& step, const Route& route) {
  const ChannelTuning& tuning = kChannelTuning;
  const bool in_order = !std::holds_alternative<Transpose>(step.shape);
  if (std::holds_alternative<Fill>(step.shape) && !move.constant) return tuning.most_link_granules;
  if (route.leaves_device()) {
    return in_order && move.granule_bytes == kWordBytes ? tuning.most_link_words
                                                        : tuning.most_link_granules;
  }
  return in_order && move.granule_bytes >= kWordBytes / 2 ? tuning.most_wide_granules
                                                          : tuning.most_narrow_granules;
}

}  // namespace

bool Batch::add(const Task& task, const Route& route) {
  const std::size_t first = moves_.size();
  if (describe(task, route)) {
    std::uint32_t end = slices_;
    for (Move& move : std::span(moves_).subspan(first)) {
      move.first_slice = std::exchange(end, end + move.slices());
    }
    if (admit(end - slices_, task.ordered && first != 0)) {
      place_values(task, first);
      return true;
    }
  }
  moves_.resize(first);
  return false;
}

bool Batch::describe(const Task& task, const Route& route) {
  const Step& step = *task.step;
  if (step.reduction || std::holds_alternative<Indirect>(step.shape) || has_boxes(step)) {
    return false;
  }
  const std::span<const Nest> nests = nests_of(step);
  if (nests.size() > kChannelTuning.most_batched_nests) return false;
  const auto* fill = std::get_if<Fill>(&step.shape);
  std::int64_t granules = 0;
  for (const Nest& nest : nests) {
    if (nest.bytes() > kChannelTuning.most_wide_granules * kWordBytes) return false;
    Move& move = moves_.emplace_back();
    move.from = bits_of(task.address(nest.from));
    move.to = bits_of(task.address(nest.to));
    const bool shaped = fill != nullptr ? shape_fill(move, task, nest, fill->value_size)
                                        : shape(move, nest.element, nest.axes);
    move.lonely = !route.leaves_device() && leaves_many_sectors_open(move, nest);
    granules += move.granules;
    if (!shaped || granules > most_granules(move, step, route)) return false;
  }
  return true;
}

bool Batch::admit(std::uint32_t slices, bool ordered) {
  if (slices_ + slices > kChannelTuning.batch_slices) return false;
  const std::uint32_t link = ordered ? slices : slices_of_link_ + slices;
  if ((chain_ || ordered) &&
      std::max(link, slices_of_link_) > kChannelTuning.link_of_chain_slices) {
    return false;
  }
  chain_ = chain_ || ordered;
  slices_of_link_ = link;
  slices_ += slices;
  return true;
}

void Batch::place_values(const Task& task, std::size_t first_move) {
  const auto* fill = std::get_if<Fill>(&task.step->shape);
  if (fill == nullptr) return;
  for (std::size_t i = 0; i < fill->nests.size(); ++i) {
    Move& move = moves_[first_move + i];
    if (move.constant) continue;
    const auto size = static_cast<std::size_t>(fill->value_size);
    std::byte* value = ring_.take(size);
    std::memcpy(value, task.bases[fill->nests[i].from.slot], size);
    move.from += bits_of(value);
  }
}

void Batch::interleave_neighbours() {
  std::size_t kept = 0;
  for (const Move& move : moves_) {
    if (kept == 0 || !interleave(moves_[kept - 1], move)) moves_[kept++] = move;
  }
  moves_.resize(kept);
  slices_ = 0;
  for (Move& move : moves_) move.first_slice = std::exchange(slices_, slices_ + move.slices());
}

void Batch::launch(Lane& lane) {
  if (std::ranges::any_of(moves_, [](const Move& move) { return move.lonely; })) {
    interleave_neighbours();
  }
  const MoveList list{.moves = moves_, .slices = slices_, .chain = chain_};
  std::byte* table = list.table_bytes() != 0 ? ring_.take(list.table_bytes()) : nullptr;
  // For several blocks, finding the last one takes longer than a signal from the stream does.
  const bool signals = list.blocks() == 1;
  launch_moves(lane.stream(), list, reinterpret_cast<Move*>(table),
               signals ? lane.signal() : Signal{});
  check(hipGetLastError(), "launch a batch");
  if (signals) lane.signalled();
}

void Batch::clear() {
  moves_.clear();
  slices_ = slices_of_link_ = 0;
  chain_ = false;
}

}  // namespace ferry::hip
