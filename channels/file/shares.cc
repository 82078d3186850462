#include "channels/file/shares.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "channels/file/tuning.h"
#include "ferry/channel/step_parts.h"

namespace ferry::file {
namespace {

using host::Block;
using host::displaced;
using host::Portion;

void zero(std::byte* to, const Nest& nest) {
  host::Odometer at(nest.axes);
  do {
    std::memset(to + at.to(), 0, static_cast<std::size_t>(nest.element));
  } while (at.advance());
}

}  // namespace

std::int64_t share_count(const Step& step, double microseconds) {
  // No share is so small that it cuts a nest into less than a call is worth.
  const std::int64_t most = step.bytes / (kFileTuning.call_bytes * std::ssize(nests_of(step)));
  const std::int64_t wanted = std::llround(microseconds / kFileTuning.share_microseconds);
  return std::max<std::int64_t>(std::min(wanted, most), 1);
}

void Shares::add(Portion portion, Shuttle& shuttle) {
  const Step& step = *task_.step;
  const Points* points = points_of(step);
  const std::int64_t count = points != nullptr ? points->count : 1;
  // A few wide points are shared out by their insides.
  const Range range = count >= portion.whole ? portion.of(count) : Range{0, count};
  const Portion inside = count >= portion.whole ? Portion{} : portion;
  if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
    return add_indirect(*indirect, range, inside, shuttle);
  }
  for (const Nest& nest : nests_of(step)) {
    if (points != nullptr && points->boxes) {
      add_boxes(nest, *points, range, inside, shuttle);
    } else {
      add(host::block_of(nest, task_), inside, shuttle);
    }
  }
}

void Shares::add_boxes(const Nest& nest, const Points& points, Range range, Portion inside,
                       Shuttle& shuttle) const {
  const Block origin = host::block_of(nest, task_);
  const bool rows = points.order.size() == 1 && nest.axes.empty() && inside.is_all();
  host::for_each_box(points, range, [&](const host::PointBox& box) {
    std::byte* to = displaced(origin.to, box.offset(nest.to_walk));
    const std::byte* from = displaced(origin.from, box.offset(nest.from_walk));
    if (rows) {
      const Axis along{box.count, host::stride_of(nest.from_walk, 0, 1),
                       host::stride_of(nest.to_walk, 0, 1)};
      return shuttle.add(host::Plane{to, from, nest.element, along});
    }
    Block block{to, from, nest.element, origin.axes};
    host::append_loops(box, points, nest.from_walk, nest.to_walk, block.axes);
    add(std::move(block), inside, shuttle);
  });
}

void Shares::add_indirect(const Indirect& step, Range range, Portion inside, Shuttle& shuttle) {
  constexpr std::int64_t kBatch = 512;
  if (!locator_) locator_.emplace(step, task_);
  const Nest& nest = step.nest;
  const bool first_visit = inside.begin == 0;
  std::array<std::byte*, kBatch> from{};
  std::array<std::byte*, kBatch> to{};
  BadPoints uncounted;
  for (std::int64_t first = range.begin; first < range.end; first += kBatch) {
    const auto count = static_cast<std::size_t>(std::min(kBatch, range.end - first));
    locator_->locate({first, first + static_cast<std::int64_t>(count)}, from.data(), to.data(),
                     step.counts_bad && first_visit ? task_.bad : uncounted);
    for (std::size_t i = 0; i < count; ++i) {
      if (to[i] == nullptr) continue;
      if (from[i] == nullptr) {
        if (step.reads_zeros && first_visit) zero(to[i], nest);
      } else if (nest.axes.empty() && inside.is_all()) {
        shuttle.add(host::Plane{to[i], from[i], nest.element});
      } else {
        add({to[i], from[i], nest.element, std::span<const Axis>(nest.axes)}, inside, shuttle);
      }
    }
  }
}

/// Portions follow the file's order, so that each is a stretch of it.
void Shares::add(Block block, Portion portion, Shuttle& shuttle) const {
  if (portion.is_all()) return shuttle.add(std::move(block));
  const auto in_file = direction_ == Direction::read ? &Axis::from : &Axis::to;
  std::ranges::sort(block.axes, {}, [&](const Axis& axis) { return std::abs(axis.*in_file); });
  const bool cuts_element = !task_.step->reduction && block.element > kFileTuning.window_bytes;
  host::for_each_slab(block, portion, cuts_element,
                      [&](Block& slab) { shuttle.add(std::move(slab)); });
}

}  // namespace ferry::file
