#include "ferry/side.h"

#include "ferry/limits.h"
#include "runtime/model/boxes.h"
#include "runtime/model/refusal.h"

namespace ferry {
namespace {

using namespace runtime;

/// Describes going through `array`, whose elements hold `corners` points each.
Side::Indices describe(const View& target, const Side& array, std::int64_t corners) {
  const View& numbers = array.view();
  if (target.bases().empty() || numbers.bases().empty() || array.is_constant()) {
    refuse("both the target and its indices must be arrays");
  }
  if (target.is_window()) {
    refuse("a window cannot be indexed: index the array itself, with BadIndex::zero");
  }
  const Scalar scalar = numbers.scalar();
  if (scalar < Scalar::int32 || scalar > Scalar::uint64) {
    refuse("indices must be 32- or 64-bit integers, but these are ", name_of(scalar),
           "; store them as such, or declare the type of raw bytes with View::as");
  }
  if (numbers.layout().field_count() != 1) {
    refuse("an index array has one field, but this has ", numbers.layout().field_count());
  }
  const std::int64_t size = numbers.layout().parts()[0].field_size;
  const auto rank = static_cast<std::size_t>(size / (corners * size_of(scalar)));
  if (size % (corners * size_of(scalar)) != 0 || rank > target.rank()) {
    refuse("an element of ", size, " bytes is not ", corners == 1 ? "a point" : "a pair of points",
           " of up to ", target.rank(), " ", name_of(scalar), " coordinates");
  }
  const int depth = array.indices() != nullptr ? array.indices()->depth + 1 : 1;
  if (depth > kMaxIndirections) {
    refuse<Code::limit_exceeded>("a side may go through at most ", kMaxIndirections,
                                 " index arrays");
  }
  return {.array = array,
          .bounds = product(array.bounds(), dimensions(target.bounds(), rank, target.rank())),
          .point_rank = rank,
          .array_rank = array.bounds().rank(),
          .ranges = corners == 2,
          .depth = depth};
}

std::shared_ptr<const std::vector<std::byte>> keep(std::span<const std::byte> bytes,
                                                   std::string_view name) {
  if (bytes.size() > kMaxConstantBytes) {
    refuse<Code::limit_exceeded>(name, " has ", bytes.size(), " bytes; the limit is ",
                                 kMaxConstantBytes, ", so put it in an array");
  }
  return std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
}

}  // namespace

Side View::at(const Side& indices) const {
  Side side(*this);
  side.indices_ = std::make_shared<const Side::Indices>(describe(*this, indices, 1));
  check_box(side.bounds(), "the indexed view");
  return side;
}

Side View::at_ranges(const Side& ranges, std::int64_t count) const {
  Side::Indices indices = describe(*this, ranges, 2);
  if (indices.array_rank != 1) {
    refuse("a list of ranges has rank 1, but this has rank ", indices.array_rank);
  }
  indices.bounds.lo[0] = 0;
  indices.bounds.extents[0] = count;
  check_box(indices.bounds, "the indexed view");
  Side side(*this);
  side.indices_ = std::make_shared<const Side::Indices>(std::move(indices));
  return side;
}

Side constant_bytes(std::span<const std::byte> value, Scalar scalar) {
  const auto bytes = keep(value, "the constant");
  Side side(view(bytes->data(), Layout::dense({}, std::ssize(value))).as(scalar));
  side.storage_ = bytes;
  side.constant_ = true;
  return side;
}

Side index_list(std::span<const std::byte> bytes, std::size_t element_size, Scalar scalar) {
  if (element_size == 0 || bytes.size() % element_size != 0) {
    refuse(bytes.size(), " bytes are not a list of ", element_size, "-byte indices");
  }
  const auto kept = keep(bytes, "the index list");
  const Shape shape = column_major(bytes.size() / element_size);
  Side side(
      view(kept->data(), Layout::dense(shape, static_cast<std::int64_t>(element_size))).as(scalar));
  side.storage_ = kept;
  return side;
}

}  // namespace ferry
