#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/hip/walk/box_table.h"
#include "kernels/hip/walk/tuning.h"

namespace ferry::hip::walk {
namespace {

template <class T>
void put(std::byte*& at, const T& value) {
  std::memcpy(at, &value, sizeof value);
  at += sizeof value;
}

template <class Offset>
void put_entries(std::byte*& at, const BoxList& list, const std::vector<std::int64_t>& starts) {
  using Entry = typename Boxes<Offset>::Entry;
  for (std::size_t box = 0; box < list.size(); ++box) {
    put(at, Entry{static_cast<Offset>(starts[box]), static_cast<Offset>(list.starts[box])});
    for (std::size_t d = 0; d < list.rank; ++d) {
      put(at,
          Entry{static_cast<Offset>(list.lo(box)[d]), static_cast<Offset>(list.extents(box)[d])});
    }
  }
}

template <class Offset>
void put_granules(std::byte*& at, const Directory<Offset>& directory, std::int64_t count,
                  const std::vector<std::int64_t>& starts) {
  const std::size_t last = starts.size() - 2;
  std::size_t box = 0;
  for (std::int64_t number = 0; number < count; ++number) {
    const std::int64_t first = number << directory.shift;
    while (box < last && starts[box + 1] <= first) ++box;
    typename Directory<Offset>::Granule granule{static_cast<std::uint32_t>(box), 0};
    while (directory.marked && box < last && (starts[box + 1] >> directory.shift) == number) {
      granule.marks |= 1U << (starts[++box] - first);
    }
    put(at, granule);
  }
}

}  // namespace

BoxTable::BoxTable(Launcher& launcher, const Route& route)
    : launcher_(launcher), route_(route), points_(*route.job->points) {
  if (!route.row_slack) return;
  const auto count_slots = [&] {
    const BoxList& list = *points_.boxes;
    auto starts = std::make_shared<std::vector<std::int64_t>>(list.size() + 1);
    for (std::size_t box = 0; box < list.size(); ++box) {
      std::int64_t slots = slots_in_row(box);
      for (std::size_t d = 1; d < list.rank; ++d) slots *= list.extents(box)[points_.order[d]];
      (*starts)[box + 1] = (*starts)[box] + slots;
    }
    return starts;
  };
  slot_starts_ = std::static_pointer_cast<const std::vector<std::int64_t>>(
      launcher.remembered(points_.boxes, variant(), count_slots));
}

/// Everything that the numbering depends on, with the lowest bit left free.
std::uint64_t BoxTable::variant() const {
  if (!route_.row_slack) return 0;
  const auto cut = static_cast<std::uint64_t>(route_.job->run * kWordBytes + *route_.row_slack);
  return (cut * kMaxAxes + points_.order[0]) * 2;
}

std::int64_t BoxTable::slots_in_row(std::size_t box) const {
  return slots_of(points_.boxes->extents(box)[points_.order[0]] * route_.job->run,
                  route_.row_slack.value_or(0));
}

/// The slot of a byte of a point, were its row to start on a word.
std::int64_t BoxTable::slot_of(std::int64_t point, std::int64_t byte) const {
  const BoxList& list = *points_.boxes;
  const std::size_t box = list.box_of(point);
  const std::int64_t within = point - list.starts[box];
  const std::int64_t extent = list.extents(box)[points_.order[0]];
  return starts()[box] + within / extent * slots_in_row(box) +
         (within % extent * route_.job->run + byte) / kWordBytes;
}

Range BoxTable::positions() const {
  const std::int64_t first = points_.first + route_.first;
  if (!route_.row_slack) return {first, first + route_.count};
  return {slot_of(first, 0),
          slot_of(first + route_.count - 1, route_.job->run - 1 + *route_.row_slack) + 1};
}

template <class Offset>
Boxes<Offset> BoxTable::on_device() const {
  using Entry = typename Boxes<Offset>::Entry;
  using Granule = typename Directory<Offset>::Granule;
  const BoxList& list = *points_.boxes;
  Boxes<Offset> boxes{.rank = static_cast<int>(list.rank),
                      .point_bytes = static_cast<Offset>(route_.row_slack ? route_.job->run : 0),
                      .slack = static_cast<Offset>(route_.row_slack.value_or(0)),
                      .first_point = static_cast<Offset>(points_.first),
                      .point_count = static_cast<Offset>(points_.count)};

  // Large boxes get four to eight granules each, so that few positions need a search.
  Directory<Offset>& directory = boxes.directory;
  const std::int64_t mean = total() / static_cast<std::int64_t>(list.size());
  directory.marked = mean <= kTuning.marked_box_positions;
  directory.shift = directory.marked
                        ? Directory<Offset>::kMarkedShift
                        : static_cast<int>(std::bit_width(static_cast<std::uint64_t>(mean))) - 3;
  const std::int64_t granules = (total() >> directory.shift) + 2;
  const std::size_t entries = list.size() * (list.rank + 1);

  const auto encode = [&] {
    std::vector<std::byte> bytes(entries * sizeof(Entry) + granules * sizeof(Granule));
    std::byte* at = bytes.data();
    put_entries<Offset>(at, list, starts());
    put_granules(at, directory, granules, starts());
    return bytes;
  };
  boxes.entries = static_cast<const Entry*>(
      launcher_.resident(points_.boxes, variant() + (sizeof(Offset) == 8 ? 1 : 0), encode));
  directory.granules = reinterpret_cast<const Granule*>(boxes.entries + entries);
  directory.starts = reinterpret_cast<const Offset*>(boxes.entries);
  directory.starts_stride = static_cast<std::uint32_t>(2 * (list.rank + 1));
  return boxes;
}

template Boxes<std::uint32_t> BoxTable::on_device() const;
template Boxes<std::uint64_t> BoxTable::on_device() const;

}  // namespace ferry::hip::walk
