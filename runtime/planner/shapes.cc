#include "runtime/planner/shapes.h"

#include <algorithm>

#include "runtime/model/arithmetic.h"
#include "runtime/planner/tuning.h"

namespace ferry::runtime {
namespace {

bool transposes(const Nest& nest) {
  if (nest.axes.size() < 2 || nest.element >= kTuning.whole_lines_bytes) return false;
  const std::int64_t along_first = magnitude(nest.axes[0].from);
  return std::ranges::any_of(nest.axes, [&](const Axis& axis) {
    return axis.from != 0 &&
           magnitude(axis.from) < std::min(along_first, kTuning.whole_lines_bytes);
  });
}

/// One side of a nest.
struct Face {
  Operand Nest::*operand;
  std::int64_t Axis::*stride;
};
constexpr Face kFrom{&Nest::from, &Axis::from};
constexpr Face kTo{&Nest::to, &Axis::to};

/// The distance between neighbouring records, which is negative if they run backwards.
std::int64_t record_stride(const Nest& nest, Face records) {
  const auto pace = [&](const Axis& axis) { return magnitude(axis.*records.stride); };
  return std::ranges::min(nest.axes, {}, pace).*records.stride;
}

/// The number of the axis along which an array is contiguous, or the rank.
std::size_t contiguous_axis(const Nest& nest, Face array) {
  return std::ranges::find(nest.axes, nest.element, array.stride) - nest.axes.begin();
}

/// Whether the nest is a field that goes between records on one face and an array on the other.
bool is_column(const Nest& nest, Face records, Face array) {
  if (contiguous_axis(nest, array) == nest.axes.size()) return false;
  const std::int64_t record = record_stride(nest, records);
  return record > nest.element && record <= kTuning.table_record_bytes;
}

/// Moves the nests that share records into tables.
void take_tables(std::vector<Nest>& nests, Face records, Face array,
                 std::vector<std::vector<Nest>>& tables) {
  const auto columns = std::stable_partition(nests.begin(), nests.end(), [&](const Nest& nest) {
    return !is_column(nest, records, array);
  });
  std::vector<Nest> left(std::make_move_iterator(columns), std::make_move_iterator(nests.end()));
  nests.erase(columns, nests.end());
  std::ranges::sort(left, {}, [&](const Nest& nest) {
    return std::pair((nest.*records.operand).slot, (nest.*records.operand).offset);
  });
  for (auto first = left.begin(), next = first; first != left.end(); first = next) {
    const Operand start = (*first).*records.operand;
    std::int64_t used = first->element;
    for (++next; next != left.end() && next - first < kTuning.table_fields; ++next) {
      const Operand at = (*next).*records.operand;
      const std::int64_t offset = at.offset - start.offset;
      if (at.slot != start.slot || offset < used ||
          offset + next->element > record_stride(*first, records) ||
          contiguous_axis(*next, array) != contiguous_axis(*first, array) ||
          !same_extents(*first, *next) ||
          !std::ranges::equal(first->axes, next->axes, {}, records.stride, records.stride)) {
        break;
      }
      used = offset + next->element;
    }
    std::move(first, next, std::back_inserter(next - first > 1 ? tables.emplace_back() : nests));
  }
}

template <class Shape>
void add_step(std::vector<Step>& steps, const Strand& like, std::int64_t bytes, Shape shape) {
  steps.push_back({.shape = std::move(shape),
                   .from = like.from,
                   .to = like.to,
                   .reduction = like.reduction,
                   .repeats = like.repeats,
                   .bytes = bytes});
}

std::int64_t bytes_of(const std::vector<Nest>& nests) {
  std::int64_t bytes = 0;
  for (const Nest& nest : nests) bytes += nest.bytes();
  return bytes;
}

void add_transposes(std::vector<Step>& steps, const Strand& like, std::vector<Nest>& nests) {
  for (const bool in_source : {true, false}) {
    if (nests.size() < 2 || like.reduction) break;
    std::vector<std::vector<Nest>> tables;
    take_tables(nests, in_source ? kFrom : kTo, in_source ? kTo : kFrom, tables);
    for (std::vector<Nest>& table : tables) {
      const std::int64_t bytes = bytes_of(table);
      add_step(steps, like, bytes, Transpose{std::move(table), in_source});
    }
  }
  // A transpose is a step of its own, which a crowd of small nests is better off without.
  const bool crowd = nests.size() > kTuning.few_boxes;
  std::erase_if(nests, [&](const Nest& nest) {
    if (!transposes(nest) || (crowd && nest.bytes() < kTuning.smallest_chunk_bytes)) return false;
    add_step(steps, like, nest.bytes(), Transpose{{nest}});
    return true;
  });
}

/// Adds steps for nests that are otherwise like `like`.
void add_batch(std::vector<Step>& steps, const Strand& like, std::vector<Nest> nests) {
  if (like.value_size == 0 && !like.points.boxes) add_transposes(steps, like, nests);
  if (nests.empty()) return;
  const std::int64_t bytes = like.points.count * bytes_of(nests);
  if (like.value_size != 0) {
    add_step(steps, like, bytes, Fill{like.points, std::move(nests), like.value_size});
  } else {
    add_step(steps, like, bytes, Pairs{like.points, std::move(nests)});
  }
}

}  // namespace

std::vector<Step> shape(Strands strands) {
  // Strands that are alike are seldom far apart, and a full search would be quadratic.
  constexpr std::size_t kLookBack = 16;
  struct Batch {
    const Strand* like;
    std::vector<Nest> nests;
  };
  std::vector<Step> steps;
  std::vector<Batch> batches;
  for (Strand& strand : strands) {
    if (strand.indirect()) {
      add_step(steps, strand, strand.bytes(),
               Indirect{strand.points, strand.nest, strand.gather, strand.scatter,
                        strand.counts_bad, strand.reads_zeros});
      continue;
    }
    const auto recent = std::span(batches).last(std::min(batches.size(), kLookBack));
    const auto found =
        std::ranges::find_if(recent, [&](const Batch& b) { return alike(*b.like, strand); });
    Batch& batch = found != recent.end() ? *found : batches.emplace_back(Batch{&strand, {}});
    batch.nests.push_back(std::move(strand.nest));
  }
  for (Batch& batch : batches) add_batch(steps, *batch.like, std::move(batch.nests));
  return steps;
}

}  // namespace ferry::runtime
