#pragma once

// Transfers between engines that were made with `FerryOptions::network`; see docs/network.md.

#include "ferry/c/transfer.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Names an engine. It gives no access to anything.
typedef struct FerryNetworkAddress {
  unsigned char bytes[128];
} FerryNetworkAddress;
/// Whoever has it can reach the region, so keep it as secret as the bytes.
typedef struct FerryRegionHandle {
  unsigned char bytes[192];
} FerryRegionHandle;
/// Whoever has it can advance the counter.
typedef struct FerryCounterHandle {
  unsigned char bytes[192];
} FerryCounterHandle;

FerryCode ferry_network_address(FerryEngine* engine, FerryNetworkAddress* address,
                                FerryStatus* status);

/// Keeps a region open to peers. It may outlive its engine, whose end revokes it.
typedef struct FerryExport FerryExport;

/// What peers may do with a region besides reading it. Join them with `|`.
typedef uint32_t FerryRights;
enum {
  FERRY_PEERS_WRITE = 1,
  /// Processes on this machine may map GPU memory, and so read and write its whole allocation.
  FERRY_PEERS_MAP = 2,
};

/// Opens the bytes of a buffer to whoever has `handle`.
FerryCode ferry_export_region(FerryEngine* engine, const FerryBuffer* buffer, FerryRights rights,
                              FerryRegionHandle* handle, FerryExport** region, FerryStatus* status);
/// Refuses further requests. The event succeeds once no peer can touch the bytes.
FerryCode ferry_export_revoke(FerryExport* region, FerryEvent** event, FerryStatus* status);
/// Revokes the region, and waits for that.
void ferry_export_release(FerryExport* region);
/// Another engine's region, as a 1-D array. Keep the buffer while its views are in use.
FerryCode ferry_import_region(FerryEngine* engine, const FerryRegionHandle* handle,
                              FerryBuffer** buffer, FerryStatus* status);

/// Counts the transfers that name it as their `arrival`, each once its data is visible.
typedef struct FerryCounter FerryCounter;

/// A counter at 0. It also notices if one of `senders` dies before it has imported the counter.
FerryCode ferry_export_counter(FerryEngine* engine, const FerryNetworkAddress* senders,
                               size_t sender_count, FerryCounterHandle* handle,
                               FerryCounter** counter, FerryStatus* status);
FerryCode ferry_counter_value(const FerryCounter* counter, uint64_t* value, FerryStatus* status);
/// An event that succeeds once `count` have arrived, and fails if a transfer or a sender does.
FerryCode ferry_counter_reached(const FerryCounter* counter, uint64_t count, FerryEvent** event,
                                FerryStatus* status);
/// Cancels the events that still wait.
void ferry_counter_release(FerryCounter* counter);
/// Another engine's counter, for `FerryTransfer::arrival` and `FerryPost::arrival`.
FerryCode ferry_import_counter(FerryEngine* engine, const FerryCounterHandle* handle,
                               FerryArrival** arrival, FerryStatus* status);
void ferry_arrival_release(FerryArrival* arrival);

/// Lets peers apply a user's reduction, and its fold, to this engine's writable regions.
FerryCode ferry_accept_reduction(FerryEngine* engine, const FerryReduction* reduction,
                                 FerryStatus* status);

#ifdef __cplusplus
}
#endif
