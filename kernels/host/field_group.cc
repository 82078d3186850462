#include "kernels/host/field_group.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace ferry::host {
namespace {

/// Wider fields are moved well enough one by one.
constexpr std::int64_t kWidestField = 8;
/// In all the lanes of a group. Each has one more line, for a last cell and to spread their sets.
constexpr std::int64_t kLaneBytes = 16 << 10;

std::int64_t power_of_two_within(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

}  // namespace

FieldGroup::FieldGroup(const Transpose& table, std::size_t& next, Numbers& others)
    : unpacks_(table.records_in_source),
      record_(unpacks_ ? table.nests[0].axes[0].from : table.nests[0].axes[0].to) {
  const auto side = unpacks_ ? &Nest::from : &Nest::to;
  std::int64_t widest = 1;
  for (; next < table.nests.size(); ++next) {
    const Nest& nest = table.nests[next];
    const std::int64_t offset = (nest.*side).offset - (table.nests[0].*side).offset;
    if (nest.element > kWidestField) {
      others.push_back(next);
      continue;
    }
    if (fields_.empty()) offset_ = offset;
    if (offset - offset_ + nest.element > kLine) break;
    fields_.push_back({next, offset - offset_, nest.element});
    widest = std::max(widest, nest.element);
  }
  if (fields_.empty()) return;

  // A cell has as many records as a vector of the widest field holds.
  const std::int64_t records = power_of_two_within(kLine / widest);
  const std::int64_t span = fields_.back().offset + fields_.back().size;
  per_vector_ = power_of_two_within(std::min((kLine - span) / record_ + 1, records));
  square_.side = std::min(records / per_vector_, kMaxSide);
  item_ = kLine / least_count();
  if (fields_.size() * per_vector_ == 1) {
    others.push_back(fields_.back().nest);
    fields_.clear();
    return;
  }
  fill_lanes(others);
  describe_cells();
}

FieldGroup::Numbers FieldGroup::nests() const {
  Numbers numbers;
  for (const Field& field : fields_) numbers.push_back(field.nest);
  return numbers;
}

void FieldGroup::fill_lanes(Numbers& others) {
  std::array<std::int64_t, kMaxSide> used{};
  std::size_t kept = 0;
  for (Field field : fields_) {
    while (field.lane < square_.side && used[field.lane] + field.size > item_) ++field.lane;
    if (field.lane == square_.side) {
      others.push_back(field.nest);
      continue;
    }
    field.place = std::exchange(used[field.lane], used[field.lane] + field.size);
    lanes_ = std::max(lanes_, field.lane + 1);
    fields_[kept++] = field;
  }
  while (fields_.size() > kept) fields_.pop_back();
}

void FieldGroup::describe_cells() {
  const std::int64_t side = square_.side;
  square_.rows = unpacks_ ? side : lanes_;
  square_.columns = unpacks_ ? lanes_ : side;
  // Where a field goes straight to or from its array, every byte of the lane is its own.
  Window& in_lanes = unpacks_ ? square_.destination : square_.source;
  for (std::int64_t b = 0; b < kLine; ++b) in_lanes.pick(b, b);
  in_lanes.mask = ~std::uint64_t{0};

  for (const Field& field : fields_) {
    const std::int64_t first = field.lane * (kLine / side) + field.place;
    for (std::int64_t r = 0; r < per_vector_; ++r) {
      for (std::int64_t b = 0; b < field.size; ++b) {
        const std::int64_t in_record = r * record_ + field.offset + b;
        const std::int64_t in_lane = first + r * item_ + b;
        // With one lane, only the destination's window permutes.
        (unpacks_ && side > 1 ? square_.source : square_.destination)
            .pick(unpacks_ ? in_lane : in_record, unpacks_ ? in_record : in_lane);
        (unpacks_ ? square_.source : square_.destination).mask |= std::uint64_t{1} << in_record;
      }
    }
    if (field.size == item_) {
      square_.bytes += kLine;
      continue;
    }
    Cell cell{.bytes = field.size * least_count(), .is_even = true};
    for (std::int64_t r = 0, in_array = 0; r < least_count(); ++r) {
      for (std::int64_t b = 0; b < field.size; ++b, ++in_array) {
        const std::int64_t in_lane = r * item_ + field.place + b;
        cell.connect(unpacks_ ? in_array : in_lane, unpacks_ ? in_lane : in_array);
      }
    }
    cells_.push_back(cell);
  }
}

void FieldGroup::move(std::byte* records, std::byte* const* arrays, std::int64_t count,
                      Conveyor& conveyor) const {
  const std::int64_t most = kLaneBytes / square_.side / item_;
  for (std::int64_t begin = 0, end = 0; begin < count; begin = end) {
    end = count - begin < most + least_count() ? count : begin + most;
    move_part(records + offset_ + begin * record_, arrays, {begin, end}, conveyor);
  }
}

void FieldGroup::move_part(std::byte* records, std::byte* const* arrays, Range part,
                           Conveyor& conveyor) const {
  alignas(kLine) std::array<std::byte, kLaneBytes + kMaxSide * kLine> lanes;
  const std::int64_t pitch = kLaneBytes / square_.side + kLine;
  std::array<std::int64_t, kMaxSide> record_offsets{};
  std::array<std::int64_t, kMaxSide> lane_offsets{};
  for (std::int64_t k = 0; k < square_.side; ++k) {
    record_offsets[k] = k * per_vector_ * record_;
    lane_offsets[k] = k * pitch;
  }
  const auto array_of = [&](const Field& field) {
    return arrays[field.nest] + part.begin * field.size;
  };
  for (const Field& field : fields_) {
    if (field.size == item_) lane_offsets[field.lane] = distance(lanes.data(), array_of(field));
  }

  // Goes between `near`, which is on the side of the records, and `far`.
  const auto pass = [&](const Cell& cell, std::byte* near, std::int64_t near_stride, std::byte* far,
                        std::int64_t far_stride, const std::int64_t* far_offsets) {
    move_cells(cell, {.to = unpacks_ ? far : near,
                      .from = unpacks_ ? near : far,
                      .extent = part.end - part.begin,
                      .by = least_count(),
                      .step = {unpacks_ ? near_stride : far_stride,
                               unpacks_ ? far_stride : near_stride, 0, 0},
                      .row_offsets = unpacks_ ? record_offsets.data() : far_offsets,
                      .column_offsets = unpacks_ ? far_offsets : record_offsets.data(),
                      .conveyor = conveyor});
  };
  if (unpacks_) pass(square_, records, record_, lanes.data(), item_, lane_offsets.data());
  const Cell* cell = cells_.data();
  for (const Field& field : fields_) {
    if (field.size == item_) continue;
    pass(*cell++, lanes.data() + field.lane * pitch, item_, array_of(field), field.size,
         record_offsets.data());
  }
  if (!unpacks_) pass(square_, records, record_, lanes.data(), item_, lane_offsets.data());
}

}  // namespace ferry::host
