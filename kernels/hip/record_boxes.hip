// Moves a table of unlike fields whose records and arrays are fastest along different axes, or
// whose lines are short. A tile is a box of records, which move as the source rows of `tile_plan.h`
// do. Its block lists the box's points in the arrays' order, and each field goes down that list
// granule by granule.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <type_traits>

#include "kernels/hip/record_table.h"
#include "kernels/hip/tile.h"

namespace ferry::hip {
namespace {

constexpr std::int64_t kMostPoints = 2048;
constexpr int kWidestGranule = 8;
/// A field is cut into strips. Each is the work of a few whole waves, whatever their width.
constexpr std::uint32_t kStripThreads = 64;
constexpr int kInFlight = 4;
/// Values of this size or more that would move byte by byte are *ragged*: they move as the aligned
/// parts of words that they cross.
constexpr std::int64_t kLeastRagged = 7;
constexpr int kPartBytes = 4;

/// From the tile's corner.
struct alignas(8) BoxPoint {
  std::int32_t array;  ///< In values.
  std::int32_t shared;
};

struct BoxField {
  std::byte* array;
  SmallDivider granules;  ///< Of a value; or the most parts that a ragged one crosses.
  std::uint16_t first_strip;
  std::uint16_t end_strip;
  std::uint16_t offset;  ///< From the record's first field.
  std::uint16_t size;
  bool is_ragged;
  std::uint8_t granule;  ///< Divides the size, and the array's addresses.
  std::uint8_t access;   ///< Divides that, and the field's addresses in the records.
};

/// The kernel's table holds the fields, and then the mask of padded records.
struct BoxFields {
  std::uint32_t count;
  std::uint32_t strips;
  std::uint32_t mask_at;
  SmallDivider stride;
  bool padded;
};

/// Moves a granule between the image and `word`, in accesses of `Access` bytes.
template <bool Packs, int Bytes, int Access>
__device__ __forceinline__ void exchange(const Swizzle& swizzle, std::uint32_t shared, Word& word) {
#pragma unroll
  for (int i = 0; i < Bytes / Access; ++i) {
    std::byte* const at = Tile::shared() + swizzle(shared + i * Access);
    if constexpr (Packs) {
      store(at, extract<Access>(word, i));
    } else {
      deposit<Access>(word, i, load<Granule<Access>>(at));
    }
  }
}

template <bool Packs, int Bytes, int Access>
__device__ __forceinline__ void move_strip(const TilePlan& plan, const TileCorner& corner,
                                           const BoxPoint* points, const BoxField& field,
                                           std::uint32_t first) {
  const std::uint32_t items = plan.runs.divisor() * field.granules.divisor();
  const auto size = static_cast<std::int32_t>(field.granules.divisor() * Bytes);
  std::byte* const array = field.array + corner.to * size;
  std::byte* addresses[kInFlight];
  std::uint32_t shared[kInFlight];
  Word words[kInFlight] = {};
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    const auto [number, column] =
        field.granules.divide(lesser(first + i * kStripThreads, items - 1));
    const BoxPoint point = points[number];
    addresses[i] = array + std::int64_t{point.array} * size + column * Bytes;
    shared[i] = corner.shared + field.offset + point.shared + column * Bytes;
    if constexpr (Packs) deposit<Bytes>(words[i], 0, load<Granule<Bytes>>(addresses[i]));
  }
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    if (first + i * kStripThreads >= items) break;
    exchange<Packs, Bytes, Access>(plan.swizzle, shared[i], words[i]);
    if constexpr (!Packs) store(addresses[i], extract<Bytes>(words[i], 0));
  }
}

/// A part that lies within its value takes one access to the array; the others go by bytes.
template <bool Packs>
__device__ __forceinline__ void move_ragged_strip(const TilePlan& plan, const TileCorner& corner,
                                                  const BoxPoint* points, const BoxField& field,
                                                  std::uint32_t first) {
  constexpr std::uint32_t kWhole = (1U << kPartBytes) - 1;
  const std::uint32_t items = plan.runs.divisor() * field.granules.divisor();
  const std::int32_t size = field.size;
  std::byte* const array = field.array + corner.to * size;
  std::byte* addresses[kInFlight];
  std::uint32_t shared[kInFlight];
  std::uint32_t masks[kInFlight];
  Word words[kInFlight] = {};
  // Calls `visit` for each byte that belongs to the value.
  const auto for_each_byte = [&](int i, const auto& visit) {
#pragma unroll
    for (int b = 0; b < kPartBytes; ++b) {
      if ((masks[i] >> b & 1) != 0) visit(b);
    }
  };
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    const std::uint32_t item = first + i * kStripThreads;
    const auto [number, column] = field.granules.divide(lesser(item, items - 1));
    const BoxPoint point = points[number];
    std::byte* const value = array + std::int64_t{point.array} * size;
    const int position = static_cast<int>(column) * kPartBytes - misalignment(value) % kPartBytes;
    const int end = item < items ? greater(lesser(size - position, +kPartBytes), 0) : 0;
    addresses[i] = value + position;
    shared[i] = corner.shared + field.offset + point.shared + position;
    masks[i] = byte_mask(greater(-position, 0), end);
    if constexpr (Packs) {
      if (masks[i] == kWhole) {
        deposit<kPartBytes>(words[i], 0, load<Granule<kPartBytes>>(addresses[i]));
      } else {
        for_each_byte(i,
                      [&](int b) { deposit<1>(words[i], b, load<Granule<1>>(addresses[i] + b)); });
      }
    }
  }
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    for_each_byte(i, [&](int b) {
      std::byte* const at = Tile::shared() + plan.swizzle(shared[i] + b);
      if constexpr (Packs) {
        store(at, extract<1>(words[i], b));
      } else {
        deposit<1>(words[i], b, load<Granule<1>>(at));
      }
    });
    if constexpr (!Packs) {
      if (masks[i] == kWhole) {
        store(addresses[i], extract<kPartBytes>(words[i], 0));
      } else {
        for_each_byte(i, [&](int b) { store(addresses[i] + b, extract<1>(words[i], b)); });
      }
    }
  }
}

template <bool Packs, class Table>
__device__ __forceinline__ void move_fields(const TilePlan& plan, const TileCorner& corner,
                                            const BoxPoint* points, std::uint32_t strips,
                                            const Table& table) {
  std::uint32_t number = 0;
  for (std::uint32_t strip = threadIdx.x / kStripThreads; strip < strips;
       strip += kDenseThreads / kStripThreads) {
    while (entry_at<BoxField>(table, 0, number).end_strip <= strip) ++number;
    const BoxField field = entry_at<BoxField>(table, 0, number);
    const std::uint32_t first =
        (strip - field.first_strip) * kStripThreads * kInFlight + threadIdx.x % kStripThreads;
    if (field.is_ragged) {
      move_ragged_strip<Packs>(plan, corner, points, field, first);
      continue;
    }
    with_granule(field.granule, [&](auto granule) {
      constexpr int kBytes = decltype(granule)::value;
      const auto move = [&](auto access) {
        move_strip<Packs, kBytes, decltype(access)::value>(plan, corner, points, field, first);
      };
      if constexpr (kBytes <= kWidestGranule) {
        if (field.access == kBytes) return move(granule);
        if constexpr (kBytes > 4) {
          if (field.access == 4) return move(std::integral_constant<int, 4>{});
        }
        if constexpr (kBytes > 1) move(std::integral_constant<int, 1>{});
      }
    });
  }
}

/// Asks for all of a box's values at once, since each strip waits for its own.
template <class Table>
__device__ __forceinline__ void fetch_arrays(const TilePlan& plan, const TileCorner& corner,
                                             const BoxPoint* points, std::uint32_t fields,
                                             const Table& table) {
  const TileLoops& loops = plan.destination_loops;
  if (loops.global[0] != 1) return;
  const std::uint32_t run = loops.extents[0].divisor();
  for (std::uint32_t number = threadIdx.x / kStripThreads; number < fields;
       number += kDenseThreads / kStripThreads) {
    const BoxField& field = entry_at<BoxField>(table, 0, number);
    const std::uint32_t size = field.size;
    for (std::uint32_t first = threadIdx.x % kStripThreads * run; first < plan.runs.divisor();
         first += kStripThreads * run) {
      Lookahead{static_cast<std::uint16_t>(run * size), kLineBytes}.settle(
          field.array + (corner.to + points[first].array) * size);
    }
  }
}

__device__ __forceinline__ void store_rows(const TilePlan& plan, const TileCorner& corner,
                                           const BoxFields& fields, const std::uint32_t* mask) {
  const std::uint32_t words = plan.source_rows * plan.source_row_words.divisor();
  for (std::uint32_t item = threadIdx.x; item < words; item += kDenseThreads) {
    const auto [row, column] = plan.source_row_words.divide(item);
    const TileOffsets at = plan.source_loops.at(row, 0, plan.source_loops.count);
    const std::uint32_t start = corner.shared + at.shared;
    const auto position = static_cast<int>(column * kWordBytes - start % kWordBytes);
    const int end = lesser(static_cast<int>(plan.source_row_bytes) - position, +kWordBytes);
    if (end <= 0) continue;
    std::uint32_t marked = byte_mask(greater(-position, 0), end);
    if (fields.padded) marked &= field_bits(mask, fields.stride, position);
    store_marked(plan.to + (corner.from + at.global + position),
                 load<Word>(Tile::shared() + plan.swizzle(start + position)), marked);
  }
}

template <bool Packs, class Table>
__global__ void __launch_bounds__(kDenseThreads)
    move_box(FERRY_GRID_CONSTANT(TilePlan) plan, const BoxFields fields,
             FERRY_GRID_CONSTANT(Table) table) {
  if (tile_number() >= plan.tiles) return;
  const Tile tile(plan, tile_number());
  auto* const points = reinterpret_cast<BoxPoint*>(tile.stretch_list());
  for (std::uint32_t i = threads_above(); i < plan.runs.divisor(); i += kDenseThreads) {
    const TileOffsets at = plan.destination_loops.at(i, 0, plan.destination_loops.count);
    points[i] = {static_cast<std::int32_t>(at.global), at.shared};
  }
  if constexpr (Packs) {
    __syncthreads();
  } else {
    tile.load();
  }
  const TileCorner corner = tile.corner();
  if constexpr (Packs) fetch_arrays(plan, corner, points, fields.count, table);
  move_fields<Packs>(plan, corner, points, fields.strips, table);
  if constexpr (Packs) {
    __syncthreads();
    store_rows(plan, corner, fields, &entry_at<std::uint32_t>(table, fields.mask_at, 0));
  }
}

/// The table as one nest, from its records to an array of single bytes. It has no axes unless all
/// arrays have that shape, and 32 bits number their values.
Nest outline_of(const RecordTable& table) {
  const Nest& first = table.nests[0];
  const Operand records = first.*table.records.operand;
  Nest outline{.from = records, .to = records, .element = table.packs ? table.stride : table.used};
  for (std::size_t k = 0; k < first.axes.size(); ++k) {
    const Axis& axis = first.axes[k];
    const std::int64_t values = axis.*table.arrays.stride / first.element;
    for (const Nest& nest : table.nests) {
      if (nest.axes[k].*table.arrays.stride != values * nest.element) return {};
    }
    outline.axes.push_back({axis.extent, axis.*table.records.stride, values});
  }
  if (reach_of(outline, &Axis::to).size() > std::numeric_limits<std::int32_t>::max()) return {};
  std::sort(outline.axes.begin(), outline.axes.end(),
            [](const Axis& a, const Axis& b) { return std::abs(a.to) < std::abs(b.to); });
  return outline;
}

}  // namespace

bool copy_record_boxes(const DenseLaunch& launch, const RecordTable& table) {
  const Nest outline = outline_of(table);
  if (outline.axes.empty() || outline.element > RecordTable::kLargestRecord) return false;
  const std::int64_t bytes =
      std::min(launch.tile_bytes(outline.bytes()), kMostPoints * outline.element);
  TilePlan plan;
  const RecordSide side{std::ssize(table.nests), table.packs, sizeof(BoxPoint)};
  if (!plan_tiles(launch, outline, bytes, plan, side)) return false;

  std::int64_t record_bits = address_bits(plan.to);
  for (const Axis& axis : outline.axes) record_bits |= axis.from;
  BoxFields fields{.count = narrow(table.nests.size()),
                   .strips = 0,
                   .mask_at = narrow(table.nests.size() * sizeof(BoxField)),
                   .stride = SmallDivider(table.packs ? table.stride : 1),
                   .padded = table.packs && table.padded};
  const auto write = [&](std::byte* next) {
    for (const Nest& nest : table.nests) {
      std::byte* const array = launch.task.address(nest.*table.arrays.operand);
      const int granule = granule_of(address_bits(array) | nest.element | kWidestGranule);
      const std::int64_t offset = table.offset_of(nest);
      const bool is_ragged = granule == 1 && nest.element >= kLeastRagged;
      const std::int64_t granules =
          is_ragged ? divide_up(nest.element + kPartBytes - 1, std::int64_t{kPartBytes})
                    : nest.element / granule;
      const auto first_strip = static_cast<std::uint16_t>(fields.strips);
      fields.strips += narrow(
          divide_up(plan.runs.divisor() * granules, std::int64_t{kStripThreads} * kInFlight));
      append_entry(
          next,
          BoxField{array, SmallDivider(granules), first_strip,
                   static_cast<std::uint16_t>(fields.strips), static_cast<std::uint16_t>(offset),
                   static_cast<std::uint16_t>(nest.element), is_ragged,
                   static_cast<std::uint8_t>(granule),
                   static_cast<std::uint8_t>(granule_of(record_bits | offset | granule))});
    }
    if (fields.padded) table.write_mask(next);
  };
  const std::size_t size = fields.mask_at + (fields.padded ? table.mask_bytes() : 0);
  with_field_table(launch.launcher, size, write, [&](const auto& entries) {
    using Table = std::decay_t<decltype(entries)>;
    start(launch, table.packs ? move_box<true, Table> : move_box<false, Table>,
          tile_grid(launch, plan.tiles), plan.shared_bytes, plan, fields, entries);
  });
  return true;
}

}  // namespace ferry::hip
