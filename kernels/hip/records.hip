// Plans and launches the kernels of `record_kernels.h`.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "ferry/detail/inline_vector.h"
#include "kernels/hip/record_kernels.h"

namespace ferry::hip {
namespace {

class RecordPlanner {
 public:
  RecordPlanner(const DenseLaunch& launch, const RecordTable& table)
      : launch_(launch),
        table_(table),
        nests_(table.nests),
        records_(table.records),
        arrays_(table.arrays) {}

  /// Chooses the tile. Returns false if the records are too large, too many or not along axis 0.
  bool lay_out() {
    const Nest& first = nests_.front();
    const std::int64_t stride = table_.stride;
    const std::int64_t used = table_.used;
    if (first.axes[0].*records_.stride != stride ||
        first.axes[0].*arrays_.stride != first.element || stride > RecordTable::kLargestRecord) {
      return false;
    }
    plan_.records = address(first, records_);
    for (const Nest& nest : nests_) {
      if (nest.element % 4 == 0 &&
          (address_bits(plan_.records) + table_.offset_of(nest)) % 4 != 0) {
        misaligned_bytes_ += nest.element;
      }
    }

    std::int64_t lines = 1;
    line_starts_ = address_bits(plan_.records);
    for (const Axis& axis : line_axes(first)) {
      lines *= axis.extent;
      line_starts_ |= axis.*records_.stride;
    }
    const std::int64_t line_records = first.axes[0].extent;
    const std::int64_t budget = launch_.tile_bytes(lines * line_records * stride);
    const auto most_records = static_cast<std::int64_t>(
        std::bit_floor<std::uint64_t>(std::max<std::int64_t>(budget / stride, kWordBytes)));
    const std::int64_t parts = divide_up(line_records, most_records);
    const std::int64_t tile_records =
        parts == 1 ? line_records
                   : round_up(divide_up(line_records, parts),
                              std::max<std::int64_t>(most_records / 8, kWordBytes));
    const std::int64_t line_words = words_for((tile_records - 1) * stride + used, line_starts_);
    const std::int64_t tile_lines =
        std::clamp<std::int64_t>(budget / (line_words * kWordBytes), 1, lines);
    const std::int64_t tiles_per_line = divide_up(line_records, tile_records);
    if (tiles_per_line * lines > std::numeric_limits<std::int32_t>::max()) return false;

    const Reach reach = reach_of(first, records_.stride);
    plan_.readable = {plan_.records + reach.begin,
                      plan_.records + reach.end - first.element + used};
    plan_.stride = SmallDivider(stride);
    plan_.used_bytes = narrow(used);
    plan_.padded = table_.padded;
    plan_.line_records = line_records;
    plan_.lines = narrow(lines);
    plan_.tiles = narrow(tiles_per_line * divide_up(lines, tile_lines));
    plan_.tiles_per_line = divider(tiles_per_line);
    plan_.tile_records = narrow(tile_records);
    plan_.tile_lines = narrow(tile_lines);
    plan_.line_words = SmallDivider(line_words);
    plan_.fields = narrow(nests_.size());
    plan_.loops = narrow(first.axes.size() - 1);
    plan_.loops_at = narrow(plan_.fields * sizeof(RecordField));
    plan_.strides_at = narrow(plan_.loops_at + plan_.loops * sizeof(LineLoop));
    plan_.mask_at = narrow(plan_.strides_at + sizeof(std::int64_t) * plan_.fields * plan_.loops);
    return image_bytes() <= launch_.launcher.limits().shared_bytes_per_block;
  }

  const RecordPlan& plan() const { return plan_; }
  /// Whether the image is accessed by bytes, unswizzled: its values are misaligned anyway, and its
  /// stride spreads them over the banks.
  bool is_ragged() const {
    const std::uint32_t stride = plan_.stride.divisor();
    return stride % 4 != 0 || (stride % kWordBytes != 0 && 2 * misaligned_bytes_ > stride);
  }

  std::size_t image_bytes() const {
    return round_up(std::int64_t{kWordBytes} * plan_.tile_lines * plan_.line_words.divisor(),
                    kBankLineBytes);
  }

  std::size_t table_bytes() const { return plan_.mask_at + table_.mask_bytes(); }

  /// Writes the table over zeros, and completes the plan.
  void write_table(std::byte* table) {
    std::byte* next = table;
    // A wave may take words of several fields, and runs once through each granule among them.
    detail::InlineVector<const Nest*, 32> sorted;
    for (int granule = kWordBytes; granule > 0; granule /= 2) {
      for (const Nest& nest : nests_) {
        if (granule_of(nest.element) == granule) sorted.push_back(&nest);
      }
    }
    for (const Nest* nest : sorted) append_entry(next, next_field(*nest));
    for (const Axis& axis : line_axes(nests_.front())) {
      append_entry(next, LineLoop{axis.*records_.stride, divider(axis.extent)});
    }
    for (const Nest* nest : sorted) {
      for (const Axis& axis : line_axes(*nest)) append_entry(next, axis.*arrays_.stride);
    }
    table_.write_mask(next);
  }

 private:
  static std::span<const Axis> line_axes(const Nest& nest) {
    return std::span(nest.axes).subspan(1);
  }

  /// The most words that a run touches, given the OR of the addresses where runs start.
  static std::int64_t words_for(std::int64_t bytes, std::int64_t starts) {
    return divide_up(bytes + kWordBytes - granule_of(starts), kWordBytes);
  }

  std::byte* address(const Nest& nest, const NestSide& side) const {
    return launch_.task.address(nest.*side.operand);
  }

  RecordField next_field(const Nest& nest) {
    std::byte* const array = address(nest, arrays_);
    std::int64_t starts = address_bits(array);
    for (const Axis& axis : line_axes(nest)) starts |= axis.*arrays_.stride;
    const std::int64_t line_words = words_for(plan_.tile_records * nest.element, starts);
    const Reach reach = reach_of(nest, arrays_.stride);
    const std::int64_t in_records =
        is_ragged() ? 0 : line_starts_ | plan_.stride.divisor() | table_.offset_of(nest);
    const std::uint32_t first_word = plan_.array_words;
    plan_.array_words += narrow(line_words * plan_.tile_lines);
    return {.array = array,
            .readable = {array + reach.begin, array + reach.end},
            .first_word = first_word,
            .offset = static_cast<std::uint16_t>(table_.offset_of(nest)),
            .granule = static_cast<std::uint16_t>(granule_of(starts | in_records | nest.element)),
            .line_words = SmallDivider(line_words),
            .size = SmallDivider(nest.element)};
  }

  const DenseLaunch& launch_;
  const RecordTable& table_;
  std::span<const Nest> nests_;
  NestSide records_;
  NestSide arrays_;
  std::int64_t line_starts_ = 0;       ///< The OR of the addresses where lines of records start.
  std::int64_t misaligned_bytes_ = 0;  ///< Of a record, in fields that could go by wider granules.
  RecordPlan plan_{};
};

template <class Table, bool Ragged>
auto kernel_for(const RecordTable& table) {
  return table.packs ? arrays_to_records<Table, Ragged> : records_to_arrays<Table, Ragged>;
}

}  // namespace

bool copy_record_lines(const DenseLaunch& launch, const RecordTable& table) {
  RecordPlanner planner(launch, table);
  if (!planner.lay_out()) return false;
  const auto write = [&](std::byte* bytes) { planner.write_table(bytes); };
  with_field_table(launch.launcher, planner.table_bytes(), write, [&](const auto& fields) {
    using Table = std::decay_t<decltype(fields)>;
    const auto kernel =
        planner.is_ragged() ? kernel_for<Table, true>(table) : kernel_for<Table, false>(table);
    start(launch, kernel, tile_grid(launch, planner.plan().tiles), planner.image_bytes(),
          planner.plan(), fields);
  });
  return true;
}

}  // namespace ferry::hip
