// Sorts the fields of a table into groups.

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <span>

#include "kernels/host/field_group.h"

namespace ferry::host {
namespace {

/// For a vector of records, for a turn, and to start a row for each lane.
constexpr double kVectorCycles = 1.65;
constexpr double kTurnCycles = 0.5;
constexpr double kRowCycles = 6;
/// For half a vector, where there are no masks.
constexpr double kHalfCycles = 1.4;
/// For an element that goes by itself.
constexpr double kUnpackedCycles = 1.1;
constexpr double kPackedCycles = 1.35;

struct Square {
  std::int64_t width = 0;
  std::int64_t records = 0;
  std::int64_t side = 0;

  /// The room for a part in its lane.
  std::int64_t item() const { return width / records; }
  std::int64_t per_vector() const { return records / side; }
};

/// One way to move some neighbouring fields, which are sorted by size.
struct Option {
  Square square{};
  /// It takes the fields up to the last of these: where each lane's end.
  detail::InlineVector<std::size_t, FieldGroup::kMaxSide> ends{};
  /// Cycles for each record, against moving those fields one by one.
  double saving = 0;

  std::size_t fields() const { return ends.empty() ? 0 : ends.back(); }
};

/// One way to move them all.
struct Division {
  /// In the order in which the options take them. One that has no lanes leaves one field alone.
  Parts fields;
  detail::InlineVector<Option, 8> options{};
  double saving = 0;
};

class Grouper {
 public:
  Grouper(Columns& columns, std::size_t records, std::int64_t length, bool unpacks)
      : columns_(columns), records_(records), length_(length), unpacks_(unpacks) {}

  /// Takes fields in the order of their offsets, each time with the option that saves the most.
  Division divide(const Parts& fields, std::int64_t least_records) const {
    Division division{fields};
    for (std::span<Part> left = division.fields; !left.empty();) {
      const Part first = left[0];
      const auto beyond = std::ranges::find_if(left, [&](const Part& field) {
        return field.offset + field.size > first.offset + width_;
      });
      const std::span<Part> near(left.begin(), beyond);
      std::ranges::sort(near, {},
                        [](const Part& field) { return std::pair(field.size, field.offset); });
      Option option = choose(near, least_records);
      // A group that leaves out the first field does better to start further on.
      const std::span<const Part> taken = near.first(option.fields());
      if (std::ranges::count(taken, first.column, &Part::column) == 0) option = {};
      std::ranges::sort(near.subspan(option.fields()), {}, &Part::offset);
      left = left.subspan(std::max<std::size_t>(option.fields(), 1));
      division.saving += option.saving;
      division.options.push_back(option);
    }
    return division;
  }

  /// The fields lie within a row of a square, and are sorted by size. It has no lanes if none saves
  /// anything.
  Option choose(std::span<const Part> fields, std::int64_t least_records) const {
    const std::int64_t stride = columns_[records_].size;
    Option best;
    for (std::int64_t records = least_records; records <= std::min(length_ / 2, width_);
         records *= 2) {
      while (!fields.empty() && fields.back().size * records > width_) {
        fields = fields.first(fields.size() - 1);
      }
      if (fields.empty()) break;
      const Range span = span_of(fields);
      for (Square square{width_, records, std::min(records, FieldGroup::kMaxSide)}; square.side > 0;
           square.side /= 2) {
        const std::int64_t further = square.per_vector() - 1;
        if (further > 0 && (stride <= 0 || further * stride + span.end - span.begin > width_))
          break;
        Option option = deal(fields, square);
        if (option.saving > best.saving) best = std::move(option);
      }
    }
    return best;
  }

  /// Appends the option's group, and then those of its shared lanes.
  void describe(std::span<const Part> fields, const Option& option, auto& groups) {
    const std::size_t top = groups.size();
    groups.push_back({});
    FieldGroup group = start_group(records_, span_of(fields).begin, option.square);
    for (std::size_t lane = 0, begin = 0; lane < option.ends.size(); begin = option.ends[lane++]) {
      const std::span<const Part> parts = fields.subspan(begin, option.ends[lane] - begin);
      if (parts.size() == 1) {
        add_lane(group, lane, parts[0].column, parts);
        continue;
      }
      columns_.push_back({.size = option.square.item()});
      add_lane(group, lane, columns_.size() - 1, parts);
      FieldGroup further = start_group(columns_.size() - 1, 0, square_for(parts, option.square));
      for (std::int64_t k = 0, offset = 0; k < std::ssize(parts); offset += parts[k++].size) {
        add_lane(further, k, parts[k].column,
                 std::array{Part{parts[k].column, offset, parts[k].size}});
      }
      groups.push_back(further);
    }
    groups[top] = group;
  }

 private:
  static Range span_of(std::span<const Part> fields) {
    Range span{INT64_MAX, 0};
    for (const Part& field : fields) {
      span = {std::min(span.begin, field.offset), std::max(span.end, field.offset + field.size)};
    }
    return span;
  }

  /// For each record.
  double cycles(Square square) const {
    const double each =
        kTurnCycles + double(2 * square.side) * (width_ == kLine ? kVectorCycles : kHalfCycles);
    return (each * double(divide_up(length_, 2 * square.records)) +
            double(square.side) * kRowCycles) /
           double(length_);
  }

  /// The square that separates the parts of a shared lane. It has no records if there is none.
  Square square_for(std::span<const Part> parts, Square outer) const {
    const std::int64_t lanes = power_of_two_from(std::ssize(parts));
    const std::int64_t records =
        std::min({width_ / power_of_two_from(parts.back().size), outer.records * lanes,
                  power_of_two_from(length_ + 1) / 4});
    return {width_, records >= lanes ? records : 0, lanes};
  }

  /// The smallest fields share lanes, until each of the others can have its own.
  Option deal(std::span<const Part> fields, Square square) const {
    Option option{square};
    for (std::size_t begin = 0; begin < fields.size() && std::ssize(option.ends) < square.side;) {
      const auto lanes_left = static_cast<std::size_t>(square.side) - option.ends.size();
      std::size_t end = begin + 1;
      for (std::int64_t used = fields[begin].size;
           fields.size() - end >= lanes_left && end - begin < FieldGroup::kMaxSide &&
           used + fields[end].size <= square.item() &&
           square_for(fields.subspan(begin, end + 1 - begin), square).records != 0;) {
        used += fields[end++].size;
      }
      const std::span<const Part> parts = fields.subspan(begin, end - begin);
      option.saving += double(parts.size()) * (unpacks_ ? kUnpackedCycles : kPackedCycles);
      if (parts.size() > 1) option.saving -= cycles(square_for(parts, square));
      option.ends.push_back(begin = end);
    }
    option.saving -= cycles(square);
    return option;
  }

  FieldGroup start_group(std::size_t column, std::int64_t offset, Square square) const {
    return {.record_column = column,
            .offset = offset,
            .pitch = columns_[column].size * square.per_vector(),
            .side = square.side,
            .records = 2 * square.records,
            .unpacks = unpacks_};
  }

  /// Gives a lane to a column, in whose items the parts lie side by side.
  void add_lane(FieldGroup& group, std::int64_t lane, std::size_t column,
                std::span<const Part> parts) const {
    const Square square{width_, group.records / 2, group.side};
    const std::int64_t stride = columns_[group.record_column].size;
    const std::int64_t size = columns_[column].size;
    const std::int64_t step = square.records * size;
    const auto connect = [](Window& window, std::int64_t in_memory, std::int64_t in_square,
                            bool loads) {
      loads ? window.pick(in_square, in_memory) : window.pick(in_memory, in_square);
      window.mask |= std::uint64_t{1} << in_memory;
    };
    // Each block of a vector is transposed by itself, in units of this many bytes.
    const std::int64_t unit = kBlock / square.side;
    Window& window = group.lane_windows[lane];
    std::int64_t place = 0;
    for (std::int64_t r = 0; r < square.per_vector(); ++r) {
      std::int64_t in_item = 0;
      for (const Part& part : parts) {
        for (std::int64_t b = 0; b < part.size; ++b, ++in_item) {
          connect(group.record_window, r * stride + part.offset - group.offset + b,
                  place + lane * unit, unpacks_);
          for (std::int64_t v = 0; v < square.side; ++v) {
            const std::int64_t in_column = (v * square.per_vector() + r) * size + in_item;
            connect(window, in_column, place + v * unit, !unpacks_);
            if (unpacks_ && width_ == kLine && FieldGroup::is_narrow(step)) {
              connect(window, step + in_column, kLine + place + v * unit, false);
            }
          }
          if (++place % kBlock == unit) place += kBlock - unit;
        }
      }
    }
    // Lanes that stay unused go along with the last, so that their loads are safe.
    for (; lane < square.side; ++lane) {
      group.lane_columns[lane] = column;
      group.steps &= ~(std::uint64_t{0xff} << 8 * lane);
      group.steps |= static_cast<std::uint64_t>(step) << 8 * lane;
    }
    if (parts.size() == 1) group.bytes += 2 * step;
  }

  Columns& columns_;
  std::size_t records_;
  std::int64_t length_;
  bool unpacks_;
  std::int64_t width_ = FieldGroup::width();
};

}  // namespace

FieldGroups::FieldGroups(Columns& columns, std::size_t records, const Parts& fields,
                         std::int64_t length, bool unpacks) {
  const std::int64_t width = FieldGroup::width();
  const std::int64_t stride = columns[records].size;
  const std::int64_t payload = std::transform_reduce(fields.begin(), fields.end(), std::int64_t{0},
                                                     std::plus(), std::mem_fn(&Part::size));
  // What runs over must land on the row's own bytes.
  if (width == 0 || (width < kLine && (unpacks ? stride <= 0 : stride != payload))) {
    others = fields;
    return;
  }
  tail = width < kLine ? width : 0;
  Grouper grouper(columns, records, length - tail, unpacks);
  // Wide lanes save the most at first, but may leave the other fields in poor company.
  Division best = grouper.divide(fields, 2);
  for (const std::int64_t least_records : {4, 8}) {
    Division division = grouper.divide(fields, least_records);
    if (division.saving > best.saving) best = std::move(division);
  }
  std::span<const Part> left = best.fields;
  for (const Option& option : best.options) {
    const std::span<const Part> taken = left.first(option.fields());
    taken.empty() ? others.push_back(left[0]) : grouper.describe(taken, option, groups);
    if (tail != 0) grouped.append(taken);
    left = left.subspan(std::max<std::size_t>(option.fields(), 1));
  }
  if (unpacks) return;
  std::ranges::reverse(groups);
  bool is_first = true;
  for (FieldGroup& group : groups) {
    if (group.record_column != records) continue;
    group.blends =
        !std::exchange(is_first, false) && std::popcount(group.record_window.mask) != width;
  }
}

}  // namespace ferry::host
