#include "adapters/c/descriptors.h"

#include <string>

namespace ferry::c {
namespace {

static_assert(FERRY_MAX_RANK == kMaxRank);
static_assert(FERRY_INT32 == static_cast<int>(Scalar::int32) &&
              FERRY_HALF == static_cast<int>(Scalar::half) &&
              FERRY_FLOAT64 == static_cast<int>(Scalar::float64));

/// Refuses an `order` that is given as well as its `alternative`, or that is missing and matters.
void check_order(FerryOrder order, std::size_t rank, const void* alternative, const char* name) {
  if (order < 0 || order > FERRY_COLUMN_MAJOR) refuse_choice("order", order, FERRY_COLUMN_MAJOR);
  if (order != 0 && alternative != nullptr) {
    throw Error(Code::invalid_argument, std::string("both `order` and `") + name + "` are set");
  }
  if (order == 0 && alternative == nullptr && rank > 1) {
    throw Error(Code::invalid_argument, "an array of rank " + std::to_string(rank) +
                                            " needs its `order` or its `" + name + '`');
  }
}

Shape ordered(const FerryBox& bounds, FerryOrder order) {
  Shape shape{box_of(bounds), {}};
  for (std::size_t d = 0; d < bounds.rank; ++d) {
    shape.order.push_back(
        static_cast<std::int64_t>(order == FERRY_ROW_MAJOR ? bounds.rank - 1 - d : d));
  }
  return shape;
}

}  // namespace

Shape shape_of(const FerryShape& shape) {
  const std::size_t rank = shape.bounds.rank;
  check_order(shape.order, rank, shape.fastest_first, "fastest_first");
  if (shape.fastest_first == nullptr) return ordered(shape.bounds, shape.order);
  return {box_of(shape.bounds), point_of(shape.fastest_first, rank, "fastest_first")};
}

Base base_of(const FerryBase& base) {
  return {.address = static_cast<std::byte*>(const_cast<void*>(base.address)),
          .memory = {base.memory.id},
          .writable = !base.read_only};
}

[[gnu::flatten]] View view_of(const FerryArray& array) {
  const Scalar scalar = scalar_of(array.base.scalar);
  const std::size_t rank = array.bounds.rank;
  check_order(array.order, rank, array.strides, "strides");
  const std::int64_t size = array.element_size != 0 ? array.element_size : size_of(scalar);
  if (size == 0) {
    throw Error(Code::invalid_argument, "an array needs its `scalar` or its `element_size`");
  }
  if (array.strides == nullptr) {
    return {base_of(array.base), ordered(array.bounds, array.order), size, scalar};
  }
  return {base_of(array.base), box_of(array.bounds), size, point_of(array.strides, rank, "strides"),
          scalar};
}

const View& view_of(const FerryView* view, const char* name) {
  const Side& side = need(view, name).side;
  if (side.indices() != nullptr || side.storage() || side.is_constant()) {
    throw Error(Code::invalid_argument,
                std::string("`") + name +
                    "` goes through indices, or is a constant or an index list, so it can only be "
                    "a side of a transfer or indices");
  }
  return side.view();
}

}  // namespace ferry::c
