#pragma once

// What the record kernels know of a table of fields. A tile is an image of some records in shared
// memory: part of one line of the table (its axis 0), or several whole lines.

#include <cstddef>
#include <cstdint>

#include "ferry/device/divider.h"
#include "kernels/hip/dense.h"
#include "kernels/hip/kernel_table.h"
#include "kernels/hip/shared_tile.h"
#include "kernels/hip/small_divider.h"

namespace ferry::hip {

/// An axis from line to line.
struct LineLoop {
  std::int64_t record_stride;
  device::Divider<std::uint32_t> extent;
};

struct RecordField {
  std::byte* array;
  Readable readable;
  /// The array's words in a tile are numbered from here, line by line.
  std::uint32_t first_word;
  std::uint16_t offset;  ///< From the record's first field.
  /// Divides the size and the field's addresses: in the array, and in records that are not ragged.
  std::uint16_t granule;
  SmallDivider line_words;
  SmallDivider size;
};

/// The kernel's table holds the fields, the line loops, each field's array stride for each loop,
/// and the mask of padded records.
struct RecordPlan {
  std::byte* records;  ///< The first field of the first record.
  Readable readable;
  SmallDivider stride;
  std::uint32_t used_bytes;  ///< From the start of the first field to the end of the last.
  bool padded;

  std::int64_t line_records;
  std::uint32_t lines;
  std::uint32_t tiles;
  device::Divider<std::uint32_t> tiles_per_line;
  std::uint32_t tile_records;  ///< Of each line.
  std::uint32_t tile_lines;
  SmallDivider line_words;    ///< Of the image, for each line.
  std::uint32_t array_words;  ///< Of all fields, in a tile.

  std::uint32_t fields;
  std::uint32_t loops;
  std::uint32_t loops_at;
  std::uint32_t strides_at;
  std::uint32_t mask_at;
};

}  // namespace ferry::hip
