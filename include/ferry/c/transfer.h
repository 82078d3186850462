#pragma once

#include "ferry/c/engine.h"
#include "ferry/c/reduction.h"

#ifdef __cplusplus
extern "C" {
#endif

/// One end of a transfer. Set exactly one of `view`, `array` and `value`.
typedef struct FerrySide {
  const FerryView* view;
  const FerryArray* array;
  /// Makes the transfer a fill. For several fields, it is their values packed in order or, if the
  /// fields have one size, a single value for them all.
  const void* value;
  size_t value_size;
} FerrySide;

/// What an index outside its target does. Nothing is touched out of bounds in any case.
typedef int32_t FerryBadIndex;
enum {
  FERRY_FAIL_BAD_INDEX,  ///< The transfer fails, with their number and the position of the first.
  FERRY_SKIP_BAD_INDEX,  ///< That point is not moved.
  FERRY_ZERO_BAD_INDEX,  ///< A gather reads zeros there; a scatter drops the point.
};

/// A range along dimension 0 of a transfer, known only once its preconditions are done. Each view
/// holds one 32- or 64-bit integer, in any memory. A null offset is 0.
typedef struct FerryLateRange {
  const FerryView* count;
  const FerryView* from_offset;
  const FerryView* to_offset;
} FerryLateRange;

/// Where a transfer records what became of it. It serves one transfer at a time.
typedef struct FerryProfile FerryProfile;
/// Someone to tell that a transfer has arrived; see `ferry_import_counter`.
typedef struct FerryArrival FerryArrival;

/// A copy, a fill or a reduction, as `Transfer` in `ferry/transfer.h`.
typedef struct FerryTransfer {
  FerrySide from;
  FerrySide to;
  /// At most one of these. By default the sides have equal extents, and are matched corner to
  /// corner.
  const FerryDomain* domain;
  const FerryBox* box;
  /// Combines source into destination instead of storing it.
  const FerryReduction* with;
  /// The transfer starts once these have succeeded. If one fails, it fails without running.
  FerryEvent* const* after;
  size_t after_count;

  FerryBadIndex on_bad_index;
  bool unique;     ///< A promise that no two scatter indices are equal.
  bool exclusive;  ///< A promise that nothing else touches the destination of a reduction.
  bool disjoint;   ///< A promise that the bytes written are none of the bytes read.
  int priority;
  const FerryLateRange* late;
  FerryProfile* profile;
  /// Is told once the data is visible, or that the transfer failed. `from` and `to` may then both
  /// be left out.
  const FerryArrival* arrival;
  const char* name;  ///< What a trace calls it.
} FerryTransfer;

/// Starts any transfer, and never waits. If the transfer has failed by the time that the call
/// returns, as a refused one has, the call gives that failure and no event. `event` may be null; a
/// later failure then goes to `FerryOptions::on_unseen_failure`.
FerryCode ferry_submit(FerryEngine* engine, const FerryTransfer* transfer, FerryEvent** event,
                       FerryStatus* status);
/// The plan of a transfer, for `ferry_text_release`. Touches no data.
FerryCode ferry_explain(FerryEngine* engine, const FerryTransfer* transfer, char** text,
                        FerryStatus* status);

/// Transfers that were checked and planned once. Immutable.
typedef struct FerryPrepared FerryPrepared;

/// Puts one array in the place of another that has the same layout and memory.
typedef struct FerryRebase {
  const FerryView* prepared;
  const FerryView* now;
} FerryRebase;

typedef struct FerryPost {
  const FerryRebase* rebase;  ///< All apply at once, so two arrays can swap.
  size_t rebase_count;
  FerryEvent* const* after;
  size_t after_count;
  const FerryArrival* arrival;
} FerryPost;

/// The transfers have no `after`, `arrival`, `late` or `profile`.
FerryCode ferry_prepare(FerryEngine* engine, const FerryTransfer* transfers, size_t count,
                        FerryPrepared** prepared, FerryStatus* status);
/// Starts the transfers, in no set order, under one event; otherwise like `ferry_submit`. `post`
/// may be null.
FerryCode ferry_post(FerryEngine* engine, const FerryPrepared* prepared, const FerryPost* post,
                     FerryEvent** event, FerryStatus* status);
void ferry_prepared_release(FerryPrepared* prepared);

/// Runs transfers one after another, like a stream. After a failure, a refusal too, the rest fail
/// without running until a wait has reported it. It must not be used once its engine is gone.
typedef struct FerryQueue FerryQueue;

/// In a `blocking` queue, a submit returns only once the transfer has completed.
FerryCode ferry_queue_create(FerryEngine* engine, bool blocking, FerryQueue** queue,
                             FerryStatus* status);
/// Like `ferry_submit`, after everything already in the queue.
FerryCode ferry_queue_submit(FerryQueue* queue, const FerryTransfer* transfer, FerryEvent** event,
                             FerryStatus* status);
/// Holds back what is submitted later until `event` has succeeded.
FerryCode ferry_queue_after(FerryQueue* queue, const FerryEvent* event, FerryStatus* status);
/// An event that completes when everything now in the queue has.
FerryCode ferry_queue_tail(const FerryQueue* queue, FerryEvent** event, FerryStatus* status);
/// Waits for the tail, and gives its outcome.
FerryCode ferry_queue_wait(FerryQueue* queue, FerryStatus* status);
/// What is in the queue still runs.
void ferry_queue_release(FerryQueue* queue);

/// Moments are nanoseconds of `CLOCK_MONOTONIC`. One that the transfer never reached is zero.
typedef struct FerryProfileInfo {
  int64_t submitted;
  int64_t ready;    ///< Its preconditions had succeeded.
  int64_t started;  ///< A channel took its first step.
  int64_t done;
  int64_t bytes;
  /// "host > pinned > device0". It lives until the profile is used again or released.
  const char* route;
} FerryProfileInfo;

FerryCode ferry_profile_create(FerryProfile** profile, FerryStatus* status);
/// Call it once the transfer's event has completed.
FerryCode ferry_profile_info(const FerryProfile* profile, FerryProfileInfo* info,
                             FerryStatus* status);
void ferry_profile_release(FerryProfile* profile);

#ifdef __cplusplus
}
#endif
