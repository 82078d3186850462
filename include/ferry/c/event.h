#pragma once

#include <stddef.h>
#include <stdint.h>

#include "ferry/c/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Completes exactly once, with a status. It may outlive its engine, and releasing it stops
/// nothing. Two handles may be equal; each is still released once.
typedef struct FerryEvent FerryEvent;

/// Is told an outcome, which lives until it returns.
typedef void (*FerryCallback)(void* context, const FerryStatus* outcome);

/// Blocks until the event completes, and gives its outcome. Meanwhile the thread moves data, and
/// may run callbacks.
FerryCode ferry_event_wait(const FerryEvent* event, FerryStatus* status);
/// Likewise, but gives `FERRY_PENDING` if the time passes first.
FerryCode ferry_event_wait_for(const FerryEvent* event, int64_t nanoseconds, FerryStatus* status);
/// The outcome, or `FERRY_PENDING`.
FerryCode ferry_event_poll(const FerryEvent* event, FerryStatus* status);
/// Has `callback` called once, on success or failure, under no lock; perhaps within this call.
FerryCode ferry_event_then(const FerryEvent* event, FerryCallback callback, void* context,
                           FerryStatus* status);
/// Likewise, but the thread that completes the event runs it, ahead of the other callbacks and
/// whatever `FerryOptions::run_callback` says. It must be brief, and must not wait.
FerryCode ferry_event_then_at_once(const FerryEvent* event, FerryCallback callback, void* context,
                                   FerryStatus* status);
/// Asks a transfer to stop. One that has not started fails as `FERRY_CANCELLED`.
FerryCode ferry_event_cancel(const FerryEvent* event, FerryStatus* status);
/// An event that succeeds when a transfer has stopped reading its source and indices.
FerryCode ferry_event_source_free(const FerryEvent* event, FerryEvent** result,
                                  FerryStatus* status);
/// An event that completes when all `events` have, with the first failure among them. The merge of
/// none has already succeeded.
FerryCode ferry_event_merge(FerryEvent* const* events, size_t count, FerryEvent** result,
                            FerryStatus* status);
/// Another handle to the same event.
FerryCode ferry_event_share(const FerryEvent* event, FerryEvent** result, FerryStatus* status);
void ferry_event_release(FerryEvent* event);

/// The right to complete an event. Released untriggered, it fails the event as `FERRY_CANCELLED`.
typedef struct FerryUserEvent FerryUserEvent;

/// Makes both: `event` is what others wait for.
FerryCode ferry_user_event_create(FerryUserEvent** user_event, FerryEvent** event,
                                  FerryStatus* status);
/// Completes the event with `code` and `message`, which may be null. A second call is refused.
FerryCode ferry_user_event_trigger(FerryUserEvent* user_event, FerryCode code, const char* message,
                                   FerryStatus* status);
void ferry_user_event_release(FerryUserEvent* user_event);

#ifdef __cplusplus
}
#endif
