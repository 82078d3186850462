#pragma once

// A table of unlike fields, as both of its kernels see it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <type_traits>

#include "kernels/hip/dense.h"
#include "kernels/hip/kernel_table.h"
#include "kernels/hip/small_divider.h"

namespace ferry::hip {

/// One side of a nest.
struct NestSide {
  decltype(&Nest::from) operand;
  decltype(&Axis::from) stride;
};

struct RecordTable {
  /// A tile holds at least a word's worth of records, so that it starts on a word of every array.
  static constexpr std::int64_t kLargestRecord = 2048;
  static constexpr NestSide kSource{&Nest::from, &Axis::from};
  static constexpr NestSide kDestination{&Nest::to, &Axis::to};

  explicit RecordTable(const Transpose& table)
      : nests(table.nests),
        packs(!table.records_in_source),
        records(packs ? kDestination : kSource),
        arrays(packs ? kSource : kDestination),
        stride(std::abs(nests[0].axes[0].*records.stride)) {
    for (const Axis& axis : nests[0].axes)
      stride = std::min(stride, std::abs(axis.*records.stride));
    for (const Nest& nest : nests) {
      padded |= offset_of(nest) > used;
      used = offset_of(nest) + nest.element;
    }
    padded |= used < stride;
  }

  /// From the record's first field.
  std::int64_t offset_of(const Nest& nest) const {
    return (nest.*records.operand).offset - (nests[0].*records.operand).offset;
  }

  /// The mask of padded records has a bit for each byte that is in a field, and runs on for a word
  /// into the next record.
  std::size_t mask_bytes() const { return (stride / 32 + 2) * sizeof(std::uint32_t); }
  /// Writes it over zeros.
  void write_mask(std::byte* mask) const {
    if (!padded) return;
    for (const Nest& nest : nests) {
      for (std::int64_t start = offset_of(nest); start < stride + kWordBytes; start += stride) {
        const std::int64_t end = std::min(start + nest.element, stride + kWordBytes);
        for (std::int64_t i = start; i < end; ++i) mask[i / 8] |= std::byte{1} << (i % 8);
      }
    }
  }

  std::span<const Nest> nests;
  bool packs;  ///< Whether the records are the destination.
  NestSide records;
  NestSide arrays;
  std::int64_t stride;    ///< Between neighbouring records.
  std::int64_t used = 0;  ///< From the start of the first field to the end of the last.
  bool padded = false;
};

/// Copies lines of records to or from lines of the arrays. Returns false, having done nothing,
/// unless axis 0 is the fastest on both sides and a tile fits.
bool copy_record_lines(const DenseLaunch& launch, const RecordTable& table);
/// Copies a table whose axes come in any order. Returns false, having done nothing, unless the
/// arrays have one shape and a tile fits.
bool copy_record_boxes(const DenseLaunch& launch, const RecordTable& table);

/// Calls `run` with the table that `write(std::byte*)` makes.
template <class Write, class Run>
void with_field_table(Launcher& launcher, std::size_t size, const Write& write, const Run& run) {
  // Room for about 30 fields. Each KiB of parameters adds 0.4 microseconds to a launch.
  using FieldTable = InlineTable<1536>;
  if (size <= FieldTable::kBytes) return run(inline_table<FieldTable>(write));
  run(uploaded_table(launcher, size, write));
}

/// The bits of a mask, for the word that starts `position` bytes into some records. Those before
/// the first record are clear.
__device__ __forceinline__ std::uint32_t field_bits(const std::uint32_t* mask,
                                                    const SmallDivider& stride, int position) {
  const int begin = greater(-position, 0);
  const std::uint32_t phase = stride.divide(position + begin).remainder;
  return funnel(mask[phase / 32], mask[phase / 32 + 1], static_cast<int>(phase % 32)) << begin;
}

/// Stores the bytes of a word that `mask` marks, and no others.
__device__ __forceinline__ void store_marked(std::byte* address, const Word& word,
                                             std::uint32_t mask) {
  while (mask != 0) {
    const std::uint32_t carried = mask + (mask & (0 - mask));
    store_part(address, word, static_cast<int>(__ffs(mask)) - 1,
               static_cast<int>(__ffs(carried)) - 1);
    mask &= carried;
  }
}

}  // namespace ferry::hip
