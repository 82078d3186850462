// Sorts the fields of a table into groups.

#include <algorithm>
#include <bit>

#include "kernels/host/field_group.h"

namespace ferry::host {
namespace {

/// Wider fields are moved well enough one by one.
constexpr std::int64_t kWidestField = 16;
/// For a field of a square, for a vector of records, and for an element that goes by itself.
constexpr double kFieldCycles = 1.8;
constexpr double kVectorCycles = 1;
constexpr double kElementCycles = 1;
/// To start a row, for each field.
constexpr double kRowCycles = 5;

/// Where a field lies among the lanes.
struct Berth {
  std::size_t column;
  std::int64_t lane;
  std::int64_t place;  ///< Within an item.
};

/// One way to move some neighbouring fields.
struct Square {
  std::int64_t records = 0;
  std::int64_t per_vector = 1;
  detail::InlineVector<Berth, kLine> berths{};
  double cycles_per_record = 0;

  std::int64_t side() const { return records / per_vector; }
  std::int64_t item() const { return kLine / records; }
};

class Grouper {
 public:
  /// The columns in `range` lie within a line.
  Grouper(std::span<const Column> columns, Range range, std::int64_t stride, std::int64_t length)
      : columns_(columns), range_(range), stride_(stride), length_(length) {}

  /// It has no berths if the fields are best moved one by one.
  Square choose() const {
    Square best{.cycles_per_record = kElementCycles * double(range_.end - range_.begin)};
    for (std::int64_t records = 2; records <= std::min(length_, kLine); records *= 2) {
      Square square = fill(records);
      if (square.cycles_per_record < best.cycles_per_record) best = std::move(square);
    }
    return best;
  }

  FieldGroup describe(Square square, bool unpacks) const {
    FieldGroup group{.unpacks = unpacks,
                     .stride = stride_,
                     .pitch = square.per_vector * stride_,
                     .offset = columns_[square.berths[0].column].offset,
                     .side = square.side(),
                     .records = square.records};
    const auto connect = [unpacks](auto& picks, std::int64_t near, std::int64_t far) {
      picks[unpacks ? far : near] = static_cast<std::uint8_t>(unpacks ? near : far);
    };
    std::ranges::sort(square.berths, {}, &Berth::lane);
    for (const auto [number, lane, place] : square.berths) {
      const Column& column = columns_[number];
      const std::int64_t bytes = square.records * column.size;
      FieldGroup::Field field{{},    ~std::uint64_t{0} >> (kLine - bytes), bytes, column.size, lane,
                              number};
      field.picks.fill(kLine - 1);
      for (std::int64_t r = 0; r < square.records; ++r) {
        for (std::int64_t b = 0; b < column.size; ++b) {
          const std::int64_t in_lane = r * square.item() + place + b;
          connect(field.picks, in_lane, r * column.size + b);
          if (r >= square.per_vector) continue;
          const std::int64_t in_record = r * stride_ + column.offset - group.offset + b;
          connect(group.window.picks, in_record, lane * kLine / group.side + in_lane);
          group.window.mask |= std::uint64_t{1} << in_record;
        }
      }
      group.fields.push_back(field);
      group.bytes += bytes;
    }
    group.fields.push_back({});
    return group;
  }

 private:
  /// Puts each field in the first lane with room.
  Square fill(std::int64_t records) const {
    Square square{.records = records};
    Range span{INT64_MAX, 0};
    for (std::int64_t c = range_.begin; c < range_.end; ++c) {
      const Column& column = columns_[c];
      if (column.size > square.item()) continue;
      span = {std::min(span.begin, column.offset), column.offset + column.size};
    }
    while (stride_ > 0 && square.per_vector < records && span.end > span.begin &&
           (2 * square.per_vector - 1) * stride_ + span.end - span.begin <= kLine) {
      square.per_vector *= 2;
    }
    const std::int64_t side = square.side();
    if (side > FieldGroup::kMaxSide) return {.cycles_per_record = 1e9};

    std::array<std::int64_t, FieldGroup::kMaxSide> used{};
    for (std::int64_t c = range_.begin; c < range_.end; ++c) {
      const std::int64_t size = columns_[c].size;
      std::int64_t lane = 0;
      while (lane < side && used[lane] + size > square.item()) ++lane;
      if (lane == side) continue;
      square.berths.push_back({static_cast<std::size_t>(c), lane, used[lane]});
      used[lane] += size;
    }
    const auto taken = double(square.berths.size());
    const auto rounds = double(std::countr_zero(static_cast<std::uint64_t>(side)));
    const double cycles = kTuning.cell_cycles + taken * kFieldCycles +
                          double(side) * (kVectorCycles + rounds * kTuning.shuffle_cycles);
    square.cycles_per_record =
        (cycles * double(divide_up(length_, records)) + taken * kRowCycles) / double(length_) +
        (double(range_.end - range_.begin) - taken) * kElementCycles;
    return square;
  }

  std::span<const Column> columns_;
  Range range_;
  std::int64_t stride_;
  std::int64_t length_;
};

}  // namespace

FieldGroups::FieldGroups(std::span<const Column> columns, std::int64_t stride, std::int64_t length,
                         bool unpacks) {
  const bool has_masks = cell_vectors().masks;
  for (Range range{}; range.end < std::ssize(columns);) {
    range = {range.end, range.end + 1};
    const Column& first = columns[range.begin];
    if (!has_masks || first.size > kWidestField) {
      others.push_back(range.begin);
      continue;
    }
    while (range.end < std::ssize(columns) &&
           columns[range.end].offset + columns[range.end].size <= first.offset + kLine) {
      ++range.end;
    }
    const Grouper grouper(columns, range, stride, length);
    const Square square = grouper.choose();
    for (std::int64_t c = range.begin; c < range.end; ++c) {
      if (std::ranges::count(square.berths, c, &Berth::column) == 0) others.push_back(c);
    }
    if (!square.berths.empty()) groups.push_back(grouper.describe(square, unpacks));
  }
}

}  // namespace ferry::host
