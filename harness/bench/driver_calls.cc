#include "harness/bench/driver_calls.h"

#include "harness/workload/nests.h"

namespace ferry::harness {
namespace {

constexpr std::int64_t kMostCalls = std::int64_t{1} << 20;

/// Whether a step from plane to plane is a whole number of rows, and at least a plane's.
bool holds_rows(std::int64_t step, std::int64_t pitch, std::int64_t rows) {
  return step % pitch == 0 && step / pitch >= rows;
}

/// One call takes the two innermost loops, if it can. False if that leaves too many calls.
bool append_calls(std::vector<Driver::Block>& calls, const Nest& nest, std::byte* from,
                  std::byte* to) {
  Driver::Block block;
  block.width = nest.size;
  std::size_t taken = 0;
  if (!nest.axes.empty()) {
    const Axis& rows = nest.axes[taken++];
    block.height = rows.extent;
    block.from_pitch = rows.from;
    block.to_pitch = rows.to;
    if (nest.axes.size() > 1 && holds_rows(nest.axes[1].from, rows.from, rows.extent) &&
        holds_rows(nest.axes[1].to, rows.to, rows.extent)) {
      const Axis& planes = nest.axes[taken++];
      block.depth = planes.extent;
      block.from_rows = planes.from / rows.from;
      block.to_rows = planes.to / rows.to;
    }
  }
  std::int64_t count = 1;
  for (std::size_t i = taken; i < nest.axes.size(); ++i) count *= nest.axes[i].extent;
  if (std::ssize(calls) + count > kMostCalls) return false;
  nest.for_each(taken, [&](std::int64_t in, std::int64_t out) {
    block.from = from + in;
    block.to = to + out;
    calls.push_back(block);
  });
  return true;
}

Driver::Block reversed(Driver::Block block) {
  block.from = std::exchange(block.to, const_cast<void*>(block.from));
  std::swap(block.from_pitch, block.to_pitch);
  std::swap(block.from_rows, block.to_rows);
  return block;
}

}  // namespace

bool is_plain_copy(const Geometry& geometry) {
  const Case& spec = geometry.spec;
  if (spec.op != Op::copy || spec.requests != Requests::one || geometry.pieces.size() != 1) {
    return false;
  }
  const std::vector<Nest> nests = nests_of(geometry, geometry.pieces[0], LikeFields::looped);
  return nests.size() == 1 && nests[0].axes.empty();
}

std::vector<Driver::Block> driver_calls(const Geometry& geometry, std::byte* from, std::byte* to) {
  const Case& spec = geometry.spec;
  if (spec.op != Op::copy) return {};
  if (spec.source.order != spec.destination.order && !is_plain_copy(geometry)) return {};
  const LikeFields like_fields = spec.source.interleaved == spec.destination.interleaved
                                     ? LikeFields::looped
                                     : LikeFields::apart;
  std::vector<Driver::Block> calls;
  for (const Box& piece : geometry.pieces) {
    for (const Nest& nest : nests_of(geometry, piece, like_fields)) {
      if (!append_calls(calls, nest, from, to)) return {};
    }
  }
  const std::int64_t link = std::ssize(calls);
  if (link * spec.chain_length > kMostCalls) return {};
  for (std::int64_t i = link; i < link * spec.chain_length; ++i) {
    calls.push_back(reversed(calls[i - link]));
  }
  return calls;
}

}  // namespace ferry::harness
