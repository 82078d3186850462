#pragma once

#include "ferry/c/view.h"

#ifdef __cplusplus
extern "C" {
#endif

/// How a transfer combines source into destination. Immutable. Make it once and keep it.
typedef struct FerryReduction FerryReduction;

typedef int32_t FerryOperator;
enum {
  FERRY_SUM,
  FERRY_PRODUCT,
  FERRY_MIN,
  FERRY_MAX,
  FERRY_BIT_AND,
  FERRY_BIT_OR,
  FERRY_BIT_XOR,
};

/// Combines `count` values, each `*_stride` bytes after the last. A stride may be zero or negative.
typedef void (*FerryCombine)(char* to, int64_t to_stride, const char* from, int64_t from_stride,
                             int64_t count);

/// A user's reduction, for destinations in host memory.
typedef struct FerryUserReduction {
  const char* name;
  int64_t to_size;
  int64_t from_size;
  const void* identity;  ///< The source value that changes nothing.
  /// Plain code, for values of any alignment. Ferry makes it atomic, so it may run more than once
  /// for a value, on a copy.
  FerryCombine combine;
  /// The reduction that combines two source values. Null if it is this one.
  const FerryReduction* fold;
} FerryUserReduction;

FerryCode ferry_reduction_built_in(FerryOperator op, FerryScalar scalar, FerryReduction** reduction,
                                   FerryStatus* status);
FerryCode ferry_reduction_create(const FerryUserReduction* user, FerryReduction** reduction,
                                 FerryStatus* status);
/// The constant that changes nothing, to fill an accumulator with.
FerryCode ferry_reduction_identity(const FerryReduction* reduction, FerryView** constant,
                                   FerryStatus* status);
/// The reduction of one accumulator into another.
FerryCode ferry_reduction_fold(const FerryReduction* reduction, FerryReduction** fold,
                               FerryStatus* status);
void ferry_reduction_release(FerryReduction* reduction);

#ifdef __cplusplus
}
#endif
