#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/channel/step.h"
#include "ferry/detail/inline_vector.h"
#include "kernels/host/conveyor.h"

namespace ferry::host {

/// Rows of items in the source, which become one run in the destination.
struct ItemRows {
  std::span<const std::int64_t> offsets{};
  std::int64_t items = 0;  ///< In each row.
};

/// Builds a contiguous destination 16 bytes at a time, each a byte shuffle of a few source loads.
/// It serves where elements or dimensions are too small for any other kernel: channels of images,
/// reversals, short rows, tiny matrices.
///
/// An item is a few whole axes. A cell is a few consecutive items, and is what the shuffles make.
class Shuffle {
 public:
  static constexpr std::int64_t kChunk = 16;
  static constexpr std::int64_t kMaxCell = 256;

  /// One load and the bytes taken from it. A pick with its top bit set takes nothing.
  struct Term {
    std::array<std::uint8_t, kChunk> picks;
    std::int64_t offset;
  };
  /// The terms whose union is 16 bytes of a cell.
  struct Chunk {
    std::int64_t offset;
    std::int64_t terms;
  };

  /// Whether this CPU has byte shuffles.
  static bool available();
  /// How many items make a cell that wastes little, given at least 16 and at most `kMaxCell` bytes
  /// in a row of `row_items`.
  static std::int64_t items_per_cell(std::int64_t item_bytes, std::int64_t row_items);

  /// `cell` are the axes of a cell, whose source spans at least 16 bytes. The last counts items.
  Shuffle(std::span<const Axis> cell, std::int64_t element);

  /// Each row has at least a cell of items. Nothing is read outside the span of a cell.
  void run(std::byte* to, const std::byte* from, const ItemRows& rows, Conveyor& conveyor) const;

  std::span<const Chunk> chunks() const { return chunks_; }
  std::span<const Term> terms() const { return terms_; }
  /// The loop over the items of a cell.
  const Axis& items() const { return items_; }

 private:
  void add_chunk(std::int64_t offset, const std::int64_t* sources, std::int64_t last_load);

  Axis items_;
  detail::InlineVector<Chunk, kMaxCell / kChunk> chunks_;
  detail::InlineVector<Term, kMaxCell> terms_;
};

}  // namespace ferry::host
