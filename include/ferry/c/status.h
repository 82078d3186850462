#pragma once

#include <stdbool.h>
#include <stdint.h>

/// Why a call or a transfer failed.
typedef int32_t FerryCode;
enum {
  FERRY_OK,
  FERRY_INVALID_ARGUMENT,  ///< The request contradicts itself or its views, or has a null.
  FERRY_LIMIT_EXCEEDED,    ///< The request is past a limit of Ferry's or of `FerryOptions`.
  FERRY_UNSUPPORTED,       ///< The machine lacks a memory or a channel that the request needs.
  FERRY_OUT_OF_MEMORY,
  FERRY_BAD_INDEX,     ///< An index lay outside its target.
  FERRY_DEVICE_ERROR,  ///< A driver call or a kernel failed.
  FERRY_CANCELLED,     ///< By `ferry_event_cancel`, by shutdown, or by an untriggered user event.
  FERRY_BUSY,          ///< Too many transfers are in flight; see `ferry_engine_room`.
  FERRY_USER_ERROR,    ///< For `ferry_user_event_trigger`.
  FERRY_IO_ERROR,      ///< A call on a file failed, or the file is shorter than its region.
  FERRY_PEER_ERROR,    ///< Another engine died, fell silent, refused a request or sent a bad one.
  /// No failure: the event that was polled or waited for has not completed.
  FERRY_PENDING = -1,
};

/// The outcome of a call or a transfer.
typedef struct FerryStatus {
  FerryCode code;
  /// Whether the transfer failed after it began to write. If not, its destination is untouched.
  bool destination_unspecified;
  /// Names the cause, and is empty on success. One that does not fit ends in "...".
  char message[1019];
} FerryStatus;
