#pragma once

// Moves a table of unlike fields between records and arrays in one pass. Both sides go by aligned
// words; a word of an array meets the records' image granule by granule.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/hip/record_plan.h"
#include "kernels/hip/record_table.h"

namespace ferry::hip {

/// Each field steps through the image at a pace of its own, so one swizzle folds in many bits.
/// `Ragged` records spread over the banks by themselves.
template <bool Ragged>
__device__ __forceinline__ std::uint32_t spread_banks(std::uint32_t offset) {
  return Ragged ? offset : offset ^ ((offset >> 3 ^ offset >> 6) & kBankWordBits);
}

/// An aligned word of the records. `mask` marks its bytes that are in the tile's fields.
struct RecordWord {
  std::byte* address;
  std::uint32_t mask;
};

/// The way that an aligned word of an array takes through the image.
struct FieldWalk {
  std::uint32_t shared;  ///< Of the word's byte 0, whether or not that is in the tile.
  std::uint16_t left;    ///< Bytes from there to the end of its value.
  std::uint16_t size;
  std::uint8_t granule;
  std::uint8_t begin;  ///< The word's bytes in the tile. There are none if `end` is 0.
  std::uint8_t end;

  /// Calls `visit(size of the access, its number in the word, place in the image)` for each access.
  template <bool Ragged, class Visit>
  __device__ __forceinline__ void for_each_access(std::uint32_t stride, const Visit& visit) const {
    const std::uint32_t mask = byte_mask(begin, end);
    with_granule(Ragged ? lesser<int>(granule, 4) : granule, [&](auto bytes) {
      constexpr int kBytes = decltype(bytes)::value;
      constexpr int kAccess = Ragged ? 1 : kBytes;
      std::uint32_t start = shared;
      std::uint32_t value_end = left;
#pragma unroll
      for (int i = 0; i < kWordBytes; i += kBytes) {
        if (i != 0 && value_end == static_cast<std::uint32_t>(i)) {
          value_end += size;
          start += stride - size;
        }
        if ((mask >> i & 1) == 0) continue;
        std::byte* const at = device::dynamic_shared() + spread_banks<Ragged>(start + i);
#pragma unroll
        for (int k = 0; k < kBytes; k += kAccess) {
          visit(std::integral_constant<int, kAccess>{}, (i + k) / kAccess, at + k);
        }
      }
    });
  }
};

struct ArrayWord {
  std::byte* address;
  std::uint32_t field;
  FieldWalk walk;
};

/// One tile, as its block sees it.
template <class Table>
class RecordTile {
 public:
  __device__ __forceinline__ RecordTile(const RecordPlan& plan, const Table& table,
                                        std::uint32_t number)
      : plan_(plan), table_(table) {
    const auto [group, part] = plan.tiles_per_line.divide(number);
    first_record_ = static_cast<std::int64_t>(std::uint64_t{part} * plan.tile_records);
    records_ = static_cast<std::uint32_t>(
        lesser<std::int64_t>(plan.tile_records, plan.line_records - first_record_));
    first_line_ = group * plan.tile_lines;
    lines_ = lesser(plan.tile_lines, plan.lines - first_line_);
    start_ = plan.records + first_record_ * plan.stride.divisor();
  }

  __device__ std::uint32_t record_words() const { return lines_ * plan_.line_words.divisor(); }

  __device__ const RecordField& field(std::uint32_t number) const {
    return entry_at<RecordField>(table_, 0, number);
  }

  __device__ __forceinline__ RecordWord record_word(std::uint32_t item) const {
    const auto [line, column] = plan_.line_words.divide(item);
    std::byte* const start = start_ + line_offsets(line, 0).records;
    const int position = static_cast<int>(column * kWordBytes) - misalignment(start);
    const auto bytes = static_cast<int>((records_ - 1) * plan_.stride.divisor() + plan_.used_bytes);
    const int begin = greater(-position, 0);
    std::uint32_t mask = byte_mask(begin, greater(lesser(bytes - position, +kWordBytes), 0));
    if (plan_.padded) {
      mask &=
          field_bits(&entry_at<std::uint32_t>(table_, plan_.mask_at, 0), plan_.stride, position);
    }
    return {start + position, mask};
  }

  __device__ __forceinline__ ArrayWord array_word(std::uint32_t item) const {
    std::uint32_t number = 0;
    for (std::uint32_t count = plan_.fields; count > 1; count -= count / 2) {
      if (field(number + count / 2).first_word <= item) number += count / 2;
    }
    const RecordField& own = field(number);
    const auto [line, column] = own.line_words.divide(item - own.first_word);
    const LineOffsets at = line_offsets(line, number);
    const std::uint32_t size = own.size.divisor();
    std::byte* const start = own.array + at.array + first_record_ * size;
    const int position = static_cast<int>(column * kWordBytes) - misalignment(start);
    const int end = lesser(static_cast<int>(records_ * size) - position, +kWordBytes);

    // The first word may start up to 15 values before the tile.
    const auto [value, within] = own.size.divide(position + kWordBytes * size);
    const std::uint32_t image =
        line * plan_.line_words.divisor() * kWordBytes + misalignment(start_ + at.records);
    return {
        start + position,
        number,
        {image + (value - kWordBytes) * plan_.stride.divisor() + own.offset + within,
         static_cast<std::uint16_t>(size - within), static_cast<std::uint16_t>(size),
         static_cast<std::uint8_t>(own.granule), static_cast<std::uint8_t>(greater(-position, 0)),
         static_cast<std::uint8_t>(line < lines_ ? greater(end, 0) : 0)}};
  }

 private:
  struct LineOffsets {
    std::int64_t records;
    std::int64_t array;
  };

  __device__ __forceinline__ LineOffsets line_offsets(std::uint32_t line,
                                                      std::uint32_t field_number) const {
    LineOffsets at{0, 0};
    std::uint32_t index = first_line_ + line;
#pragma unroll 1
    for (std::uint32_t k = 0; k < plan_.loops; ++k) {
      const auto& loop = entry_at<LineLoop>(table_, plan_.loops_at, k);
      const auto [rest, coordinate] = loop.extent.divide(index);
      at.records += coordinate * loop.record_stride;
      at.array += coordinate *
                  entry_at<std::int64_t>(table_, plan_.strides_at, field_number * plan_.loops + k);
      index = rest;
    }
    return at;
  }

  const RecordPlan& plan_;
  const Table& table_;
  std::byte* start_;
  std::int64_t first_record_;
  std::uint32_t records_;
  std::uint32_t first_line_;
  std::uint32_t lines_;
};

template <class Table, bool Ragged>
__global__ void __launch_bounds__(kDenseThreads)
    records_to_arrays(FERRY_GRID_CONSTANT(RecordPlan) plan, FERRY_GRID_CONSTANT(Table) table) {
  std::byte* const image = device::dynamic_shared();
  if (tile_number() >= plan.tiles) return;
  const RecordTile<Table> tile(plan, table, tile_number());
  load_tile(image, tile.record_words(), [&](std::uint32_t item, bool wanted) -> TileWord {
    const RecordWord word = tile.record_word(item);
    const std::uint32_t shared = spread_banks<Ragged>(item * kWordBytes);
    return {
        word.address, shared,
        wanted && word.mask != 0 && !load_overhanging(image + shared, word.address, plan.readable)};
  });
  __syncthreads();

  for (std::uint32_t item = threadIdx.x; item < plan.array_words; item += kDenseThreads) {
    const ArrayWord target = tile.array_word(item);
    if (target.walk.end == 0) continue;
    Word word{};
    target.walk.for_each_access<Ragged>(plan.stride.divisor(),
                                        [&](auto bytes, int i, std::byte* at) {
                                          constexpr int kBytes = decltype(bytes)::value;
                                          deposit<kBytes>(word, i, load<Granule<kBytes>>(at));
                                        });
    store_part(target.address, word, target.walk.begin, target.walk.end);
  }
}

template <class Table, bool Ragged>
__global__ void __launch_bounds__(kDenseThreads)
    arrays_to_records(FERRY_GRID_CONSTANT(RecordPlan) plan, FERRY_GRID_CONSTANT(Table) table) {
  constexpr int kInFlight = 2;
  std::byte* const image = device::dynamic_shared();
  if (tile_number() >= plan.tiles) return;
  const RecordTile<Table> tile(plan, table, tile_number());
  for (std::uint32_t first = threadIdx.x; first < plan.array_words;
       first += kInFlight * kDenseThreads) {
    FieldWalk walks[kInFlight] = {};
    Word words[kInFlight] = {};
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      if (first + n * kDenseThreads >= plan.array_words) continue;
      const ArrayWord source = tile.array_word(first + n * kDenseThreads);
      walks[n] = source.walk;
      if (source.walk.end == 0) continue;
      words[n] = load_within(source.address, tile.field(source.field).readable);
    }
#pragma unroll
    for (int n = 0; n < kInFlight; ++n) {
      if (walks[n].end == 0) continue;
      walks[n].for_each_access<Ragged>(plan.stride.divisor(),
                                       [&](auto bytes, int i, std::byte* at) {
                                         store(at, extract<decltype(bytes)::value>(words[n], i));
                                       });
    }
  }
  __syncthreads();

  for (std::uint32_t item = threadIdx.x; item < tile.record_words(); item += kDenseThreads) {
    const RecordWord target = tile.record_word(item);
    store_marked(target.address, load<Word>(image + spread_banks<Ragged>(item * kWordBytes)),
                 target.mask);
  }
}

}  // namespace ferry::hip
