#pragma once

#include <stddef.h>
#include <stdint.h>

#include "ferry/c/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { FERRY_MAX_RANK = 16 };

/// The points from `lo` up to, but not including, `lo + extents`. Rank 0 holds one point.
typedef struct FerryBox {
  size_t rank;
  const int64_t* extents;
  const int64_t* lo;  ///< Null for the origin.
} FerryBox;

/// Which dimension of a dense array is the fastest in memory. From rank 2 on there is no default.
typedef int32_t FerryOrder;
enum {
  FERRY_ROW_MAJOR = 1,  ///< The last, as in C.
  FERRY_COLUMN_MAJOR,   ///< Dimension 0, as in Fortran and Realm.
};

/// The points of a dense array and the order of its dimensions in memory.
typedef struct FerryShape {
  FerryBox bounds;
  FerryOrder order;
  /// In place of `order`: the dimensions from the fastest to the slowest.
  const int64_t* fastest_first;
} FerryShape;

/// A field with an affine layout of its own.
typedef struct FerryField {
  int64_t offset;  ///< Of the point at the lower corner.
  int64_t size;
  const int64_t* strides;  ///< In bytes, one a dimension. They may be zero or negative.
  int64_t count;           ///< It stands for this many fields, by default one,
  int64_t spacing;         ///< each this many bytes after the last.
} FerryField;

/// A field of a record.
typedef struct FerryMember {
  int64_t offset;
  int64_t size;
} FerryMember;

/// Maps each point and field to a byte offset. Immutable.
typedef struct FerryLayout FerryLayout;

/// One field with no gaps.
FerryCode ferry_layout_dense(const FerryShape* shape, int64_t element_size, FerryLayout** layout,
                             FerryStatus* status);
/// Fields with any offsets and strides.
FerryCode ferry_layout_strided(const FerryBox* bounds, const FerryField* fields, size_t count,
                               FerryLayout** layout, FerryStatus* status);
/// One dense array a field, back to back.
FerryCode ferry_layout_struct_of_arrays(const FerryShape* shape, const int64_t* sizes, size_t count,
                                        FerryLayout** layout, FerryStatus* status);
/// One record of `record_size` bytes a point. Bytes outside `members` are padding.
FerryCode ferry_layout_array_of_structs(const FerryShape* shape, const FerryMember* members,
                                        size_t count, int64_t record_size, FerryLayout** layout,
                                        FerryStatus* status);
/// Blocks of `length` points along the fastest dimension, each a struct of arrays (AoSoA).
FerryCode ferry_layout_blocked(const FerryShape* shape, const int64_t* sizes, size_t count,
                               int64_t length, FerryLayout** layout, FerryStatus* status);
/// The offsets from the lowest byte in use to one past the highest.
FerryCode ferry_layout_span(const FerryLayout* layout, int64_t* begin, int64_t* end,
                            FerryStatus* status);
/// Where a field of a point lies.
FerryCode ferry_layout_offset_of(const FerryLayout* layout, const int64_t* point, int64_t field,
                                 int64_t* offset, FerryStatus* status);
void ferry_layout_release(FerryLayout* layout);

/// The points to move: a union of boxes. Immutable. Keep one, and it is analysed only once.
typedef struct FerryDomain FerryDomain;

/// From `count` boxes, which may overlap, each `2 * rank` numbers: its lower corner, then its
/// extents.
FerryCode ferry_domain_create(size_t rank, const int64_t* corners_and_extents, size_t count,
                              FerryDomain** domain, FerryStatus* status);
FerryCode ferry_domain_volume(const FerryDomain* domain, int64_t* volume, FerryStatus* status);
void ferry_domain_release(FerryDomain* domain);

#ifdef __cplusplus
}
#endif
