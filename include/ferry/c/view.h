#pragma once

#include "ferry/c/layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Names a place where bytes live, within one engine. Zero is ordinary host memory.
typedef struct FerryMemory {
  uint32_t id;
} FerryMemory;

/// The kind of number that a view holds. Copies ignore it; indices and reductions need it.
typedef int32_t FerryScalar;
enum {
  FERRY_BYTES,
  FERRY_INT8,
  FERRY_UINT8,
  FERRY_INT16,
  FERRY_UINT16,
  FERRY_INT32,
  FERRY_UINT32,
  FERRY_INT64,
  FERRY_UINT64,
  FERRY_HALF,
  FERRY_BFLOAT16,
  FERRY_FLOAT32,
  FERRY_FLOAT64,
};

/// Where a layout's offsets count from, and what lies there.
typedef struct FerryBase {
  const void* address;
  FerryMemory memory;
  FerryScalar scalar;
  bool read_only;  ///< If set, a transfer that would write there is refused.
} FerryBase;

/// An array of one field, as plain data. A transfer takes it as it is, with no handle.
typedef struct FerryArray {
  FerryBase base;  ///< Of the lower corner.
  FerryBox bounds;
  FerryOrder order;
  const int64_t* strides;  ///< In place of `order`: bytes, one a dimension.
  int64_t element_size;    ///< By default, that of the scalar.
} FerryArray;

/// An array in some memory, or one reached through indices. Immutable. It owns neither the bytes
/// nor what it was made from, and may be released while transfers that named it run.
typedef struct FerryView FerryView;

FerryCode ferry_view_of_array(const FerryArray* array, FerryView** view, FerryStatus* status);
FerryCode ferry_view_of_layout(const FerryBase* base, const FerryLayout* layout, FerryView** view,
                               FerryStatus* status);
/// The fields of all `views`, in order. They have equal bounds, and may lie anywhere.
FerryCode ferry_view_of_fields(FerryView* const* views, size_t count, FerryView** view,
                               FerryStatus* status);
/// One view made of `pieces`, which have the same fields and bounds that do not overlap.
FerryCode ferry_view_of_pieces(FerryView* const* pieces, size_t count, FerryView** view,
                               FerryStatus* status);
void ferry_view_release(FerryView* view);

/// The points that `view` offers. What `bounds` points at lives as long as the view.
FerryCode ferry_view_bounds(const FerryView* view, FerryBox* bounds, FerryStatus* status);

/// The points of `box`, renumbered to start at the origin.
FerryCode ferry_view_slice(const FerryView* view, const FerryBox* box, FerryView** result,
                           FerryStatus* status);
/// The points of `box`, which keep their coordinates.
FerryCode ferry_view_crop(const FerryView* view, const FerryBox* box, FerryView** result,
                          FerryStatus* status);
/// Like a crop, but `box` may reach outside the array. There, reads give zeros and writes are
/// dropped.
FerryCode ferry_view_window(const FerryView* view, const FerryBox* box, FerryView** result,
                            FerryStatus* status);
/// The same array with its lower corner at `lo`.
FerryCode ferry_view_starting_at(const FerryView* view, const int64_t* lo, FerryView** result,
                                 FerryStatus* status);
/// Dimension `d` of the result is dimension `order[d]` of `view`.
FerryCode ferry_view_permute(const FerryView* view, const int64_t* order, FerryView** result,
                             FerryStatus* status);
/// The same bounds, with `dimension` running backwards.
FerryCode ferry_view_flip(const FerryView* view, size_t dimension, FerryView** result,
                          FerryStatus* status);
/// The view over `bounds` whose point `p` is the point `offset + matrix . p` of `view`. The matrix
/// has a row of `bounds->rank` numbers for each dimension of `view`.
FerryCode ferry_view_remap(const FerryView* view, const FerryBox* bounds, const int64_t* matrix,
                           const int64_t* offset, FerryView** result, FerryStatus* status);
/// These fields, renumbered in the order given.
FerryCode ferry_view_fields(const FerryView* view, const int64_t* numbers, size_t count,
                            FerryView** result, FerryStatus* status);
/// Only `size` bytes of every field, starting `offset` bytes in.
FerryCode ferry_view_subfield(const FerryView* view, int64_t offset, int64_t size,
                              FerryView** result, FerryStatus* status);
/// The same bytes, declared to hold numbers of one kind.
FerryCode ferry_view_as(const FerryView* view, FerryScalar scalar, FerryView** result,
                        FerryStatus* status);

// The results of the calls below serve as a side of a transfer or as indices, and nowhere else.

/// `view` as reached through `indices`, whose elements each hold `k` 32- or 64-bit coordinates.
/// They pick among the first `k` dimensions; any further ones move whole, as rows.
FerryCode ferry_view_at(const FerryView* view, const FerryView* indices, FerryView** result,
                        FerryStatus* status);
/// Likewise for a 1-D list of inclusive ranges, `k` first coordinates and then `k` last ones,
/// that stands for `count` indices.
FerryCode ferry_view_at_ranges(const FerryView* view, const FerryView* ranges, int64_t count,
                               FerryView** result, FerryStatus* status);
/// A copy of a short list of `count` indices or ranges, each `element_size` bytes.
FerryCode ferry_index_list(const void* list, size_t count, size_t element_size, FerryScalar scalar,
                           FerryView** view, FerryStatus* status);
/// A source that holds a copy of `value` at every point, for fills that use it many times.
FerryCode ferry_constant(const void* value, size_t size, FerryScalar scalar, FerryView** view,
                         FerryStatus* status);

/// Owns bytes. It may be released while transfers use it: they keep the bytes until they complete,
/// and later ones are refused.
typedef struct FerryBuffer FerryBuffer;

typedef struct FerryBufferInfo {
  void* address;  ///< Of the first byte, as a pointer of its own memory.
  size_t size;
  FerryMemory memory;
  bool read_only;
  /// The buffer under the layout that it was made with. It lives as long, and is not released.
  const FerryView* view;
} FerryBufferInfo;

/// Takes over `size` bytes at `base`, as a 1-D array of bytes. Some thread calls `release` with
/// `context` once the buffer and its transfers are gone. If the call fails, the bytes stay the
/// caller's.
FerryCode ferry_buffer_adopt(const FerryBase* base, size_t size, void (*release)(void* context),
                             void* context, FerryBuffer** buffer, FerryStatus* status);
FerryCode ferry_buffer_info(const FerryBuffer* buffer, FerryBufferInfo* info, FerryStatus* status);
/// The bytes from `offset` on, under any layout that stays within them.
FerryCode ferry_buffer_view(const FerryBuffer* buffer, const FerryLayout* layout, int64_t offset,
                            FerryScalar scalar, FerryView** view, FerryStatus* status);
void ferry_buffer_release(FerryBuffer* buffer);

#ifdef __cplusplus
}
#endif
