// Moves a table of unlike fields whose records and arrays are fastest along different axes, or
// whose lines are short. A tile is a box of records, which move as the source rows of `tile_plan.h`
// do. Its block lists the box's points in the arrays' order, and each field goes down that list
// granule by granule, or word by word if it is ragged.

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
/// A field that meets the image byte by byte is *ragged* if its granule is narrow and its runs in
/// the array are long. They then move as the aligned words that they cross, in fewer accesses.
constexpr int kWidestRaggedGranule = 2;
constexpr std::int64_t kLeastRaggedRun = 48;

/// From the tile's corner.
struct alignas(8) BoxPoint {
  std::int32_t array;  ///< In values.
  std::int32_t shared;
};

struct BoxField {
  std::byte* array;
  SmallDivider granules;  ///< Of a value; or the most words that a ragged run crosses.
  SmallDivider size;
  std::uint16_t first_strip;
  std::uint16_t end_strip;
  std::uint16_t offset;  ///< From the record's first field.
  bool is_ragged;
  std::uint8_t granule;  ///< Divides the size, and the array's addresses.
  std::uint8_t access;   ///< Divides that, and the field's addresses in the records.
};

/// The kernel's table holds the fields, and then the mask of padded records.
struct BoxFields {
  std::uint32_t count;
  std::uint32_t strips;
  std::uint32_t mask_at;
  /// The numbers of the values that the arrays hold.
  std::int32_t first_value;
  std::int32_t end_value;
  std::uint16_t run;  ///< So many of a box's points at a time are neighbours in the arrays.
  SmallDivider stride;
  bool padded;
};

/// Moves granule number `index` of `word` to or from the image.
template <bool Packs, int Bytes>
__device__ __forceinline__ void exchange(const Swizzle& swizzle, std::uint32_t shared, Word& word,
                                         int index) {
  std::byte* const at = Tile::shared() + swizzle(shared);
  if constexpr (Packs) {
    store(at, extract<Bytes>(word, index));
  } else {
    deposit<Bytes>(word, index, load<Granule<Bytes>>(at));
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
#pragma unroll
    for (int k = 0; k < Bytes / Access; ++k) {
      exchange<Packs, Access>(plan.swizzle, shared[i] + k * Access, words[i], k);
    }
    if constexpr (!Packs) store(addresses[i], extract<Bytes>(words[i], 0));
  }
}

/// Moves one aligned word of a ragged field's run, or the part of it that is the run's.
template <bool Packs>
__device__ __forceinline__ void move_ragged_word(const TilePlan& plan, const TileCorner& corner,
                                                 const BoxPoint* points, const BoxFields& fields,
                                                 const BoxField& field, std::uint32_t item) {
  const auto [number, column] = field.granules.divide(item);
  if (number * fields.run >= plan.runs.divisor()) return;
  const BoxPoint first = points[number * fields.run];
  const std::int32_t size = field.size.divisor();
  std::byte* const run = field.array + (corner.to + first.array) * size;
  const int position = static_cast<int>(column * kWordBytes) - misalignment(run);
  const int begin = greater(-position, 0);
  const int end = lesser(fields.run * size - position, +kWordBytes);
  if (end <= 0) return;

  Word word{};
  if constexpr (Packs) {
    word = load_within(run + position, {field.array + std::int64_t{fields.first_value} * size,
                                        field.array + std::int64_t{fields.end_value} * size});
    word = shift_down(word, word, begin);
  }
  const auto [value, within] = field.size.divide(position + begin);
  const std::int32_t pitch = plan.destination_loops.shared[0];
  std::uint32_t shared = corner.shared + field.offset + first.shared + value * pitch + within;
  int next_value = size - static_cast<int>(within);
#pragma unroll
  for (int b = 0; b < kWordBytes; ++b) {
    if (b == next_value) {
      shared += pitch - size;
      next_value += size;
    }
    if (b < end - begin) exchange<Packs, 1>(plan.swizzle, shared + b, word, b);
  }
  if constexpr (!Packs) {
    store_part(run + position, shift_down(word, word, -begin & (kWordBytes - 1)), begin, end);
  }
}

template <bool Packs, class Table>
__device__ __forceinline__ void move_fields(const TilePlan& plan, const TileCorner& corner,
                                            const BoxPoint* points, const BoxFields& fields,
                                            const Table& table) {
  std::uint32_t number = 0;
  for (std::uint32_t strip = threadIdx.x / kStripThreads; strip < fields.strips;
       strip += kDenseThreads / kStripThreads) {
    while (entry_at<BoxField>(table, 0, number).end_strip <= strip) ++number;
    const BoxField field = entry_at<BoxField>(table, 0, number);
    const std::uint32_t before = (strip - field.first_strip) * kStripThreads;
    const std::uint32_t own = threadIdx.x % kStripThreads;
    if (field.is_ragged) {
      move_ragged_word<Packs>(plan, corner, points, fields, field, before + own);
      continue;
    }
    const std::uint32_t first = before * kInFlight + own;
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
                                             const BoxPoint* points, const BoxFields& fields,
                                             const Table& table) {
  if (plan.destination_loops.global[0] != 1) return;
  const std::uint32_t run = fields.run;
  for (std::uint32_t number = threadIdx.x / kStripThreads; number < fields.count;
       number += kDenseThreads / kStripThreads) {
    const BoxField& field = entry_at<BoxField>(table, 0, number);
    const std::uint32_t size = field.size.divisor();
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
  if constexpr (Packs) fetch_arrays(plan, corner, points, fields, table);
  move_fields<Packs>(plan, corner, points, fields, table);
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

std::uint16_t run_in_arrays(const TileLoops& loops) {
  return static_cast<std::uint16_t>(loops.global[0] == 1 ? loops.extents[0].divisor() : 1);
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
  const Reach values = reach_of(outline, &Axis::to);
  BoxFields fields{.count = narrow(table.nests.size()),
                   .strips = 0,
                   .mask_at = narrow(table.nests.size() * sizeof(BoxField)),
                   .first_value = static_cast<std::int32_t>(values.begin),
                   .end_value = static_cast<std::int32_t>(values.end - outline.element + 1),
                   .run = run_in_arrays(plan.destination_loops),
                   .stride = SmallDivider(table.packs ? table.stride : 1),
                   .padded = table.packs && table.padded};
  const auto write = [&](std::byte* next) {
    for (const Nest& nest : table.nests) {
      std::byte* const array = launch.task.address(nest.*table.arrays.operand);
      const int granule = granule_of(address_bits(array) | nest.element | kWidestGranule);
      const std::int64_t offset = table.offset_of(nest);
      const int access = granule_of(record_bits | offset | granule);
      const std::int64_t run_bytes = fields.run * nest.element;
      const bool is_ragged =
          access == 1 && granule <= kWidestRaggedGranule && run_bytes >= kLeastRaggedRun;
      const std::int64_t granules =
          is_ragged ? divide_up(run_bytes + kWordBytes - 1, std::int64_t{kWordBytes})
                    : nest.element / granule;
      const std::int64_t items = plan.runs.divisor() / (is_ragged ? fields.run : 1) * granules;
      const std::int64_t strip_items = std::int64_t{kStripThreads} * (is_ragged ? 1 : kInFlight);
      const auto first_strip = static_cast<std::uint16_t>(fields.strips);
      fields.strips += narrow(divide_up(items, strip_items));
      append_entry(next,
                   BoxField{array, SmallDivider(granules), SmallDivider(nest.element), first_strip,
                            static_cast<std::uint16_t>(fields.strips),
                            static_cast<std::uint16_t>(offset), is_ragged,
                            static_cast<std::uint8_t>(granule), static_cast<std::uint8_t>(access)});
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
