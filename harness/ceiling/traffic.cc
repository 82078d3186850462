#include "harness/ceiling/traffic.h"

#include <algorithm>
#include <bit>

namespace ferry::harness {
namespace {

/// The lines of one array that have been touched.
class Lines {
 public:
  explicit Lines(const Array& array)
      : array_(array), words_(array.slot_size() / kLineBytes / kWordBits + 1) {}

  /// Touches every field of `count` positions in a row.
  void touch(std::int64_t position, std::int64_t count) {
    for (const Array::Field& field : array_.fields) {
      mark(field.offset(position) / kLineBytes, (field.offset(position + count) - 1) / kLineBytes);
      if (array_.storage.interleaved) break;  // The first field's pitch spans whole records.
    }
  }

  void touch(const Box& box) {
    Box starts = box;
    std::int64_t run = 1;
    for (const std::int64_t d : array_.storage.order) {
      run *= std::exchange(starts.extents[d], 1);
      if (box.extents[d] != array_.storage.box.extents[d]) break;
    }
    Point point = box.lo;
    do {
      touch(array_.position(point), run);
    } while (advance(point, starts));
  }

  std::int64_t count() const {
    std::int64_t lines = 0;
    for (const std::uint64_t word : words_) lines += std::popcount(word);
    return lines;
  }

 private:
  static constexpr std::int64_t kWordBits = 64;

  void mark(std::int64_t first, std::int64_t last) {
    for (std::int64_t line = first; line <= last; ++line) {
      words_[line / kWordBits] |= std::uint64_t{1} << (line % kWordBits);
    }
  }

  const Array& array_;
  std::vector<std::uint64_t> words_;
};

std::int64_t direct_lines(const Array& array, const std::vector<Box>& pieces) {
  Lines lines(array);
  for (const Box& piece : pieces) lines.touch(piece);
  return lines.count();
}

std::int64_t target_lines(const Geometry& geometry, const Indices& indices) {
  Lines lines(geometry.target());
  for (const Box& piece : geometry.pieces) {
    for (std::int64_t i = 0; i < piece.extents[0]; ++i) {
      lines.touch(indices.positions[piece.lo[0] + i], 1);
    }
  }
  return lines.count();
}

std::int64_t index_lines(const Geometry& geometry) {
  if (!geometry.spec.indirect()) return 0;
  // Where a range lands depends on all those before it.
  if (geometry.spec.op == Op::gather_ranges) {
    return (geometry.indices.size + kLineBytes - 1) / kLineBytes;
  }
  return direct_lines(geometry.indices, geometry.pieces);
}

}  // namespace

Traffic count_traffic(const Geometry& geometry, const Indices& indices) {
  const Case& spec = geometry.spec;
  const auto lines = [&](const Array& array, bool indirect) {
    return indirect ? target_lines(geometry, indices) : direct_lines(array, geometry.pieces);
  };
  Traffic traffic{.lines_read = index_lines(geometry),
                  .lines_written = lines(geometry.destination, spec.scatters())};
  if (spec.op != Op::fill) traffic.lines_read += lines(geometry.source, spec.gathers());
  if (spec.sums()) traffic.lines_read += traffic.lines_written;
  return traffic;
}

std::optional<PlainCopy> as_plain_copy(const Geometry& geometry) {
  const Case& spec = geometry.spec;
  if (spec.op != Op::copy || spec.requests != Requests::one || geometry.pieces.size() != 1) {
    return {};
  }
  const Box& box = geometry.pieces[0];
  const Array& from = geometry.source;
  const Array& to = geometry.destination;
  const PlainCopy copy{.from = from.fields[0].offset(from.position(box.lo)),
                       .to = to.fields[0].offset(to.position(box.lo))};

  // Every byte must move by the same distance, and the bytes must leave no gap.
  std::int64_t end = 0;
  for (std::size_t field = 0; field < from.fields.size(); ++field) {
    const Array::Field& in = from.fields[field];
    const Array::Field& out = to.fields[field];
    end = in.offset(from.position(box.lo));
    if (out.offset(to.position(box.lo)) - end != copy.to - copy.from) return {};
    for (std::size_t d = 0; d < box.rank(); ++d) {
      if (box.extents[d] > 1 && from.steps[d] * in.pitch != to.steps[d] * out.pitch) return {};
      end += (box.extents[d] - 1) * from.steps[d] * in.pitch;
    }
    end += in.size;
  }
  if (end - copy.from != geometry.payload()) return {};
  return copy;
}

}  // namespace ferry::harness
