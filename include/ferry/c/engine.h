#pragma once

#include "ferry/c/event.h"
#include "ferry/c/view.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Finds the machine's memories and channels, and runs transfers on them in the background.
typedef struct FerryEngine FerryEngine;

/// A callback that has fallen due; see `FerryOptions::run_callback`.
typedef struct FerryTask FerryTask;

/// How an engine reaches others; see `ferry/c/network.h`.
typedef struct FerryNetworkOptions {
  const char* provider;   ///< Of libfabric: "tcp", "shm", "verbs", "efa" or "cxi", say.
  const char* interface;  ///< Where to listen. Only "shm" needs none.
  int64_t deadline_milliseconds;
  size_t message_bytes;
} FerryNetworkOptions;

/// As `EngineOptions` in `ferry/options.h`. A null list is the default; one that is not null may be
/// empty.
typedef struct FerryOptions {
  const unsigned* cores;
  size_t core_count;
  const int* devices;
  size_t device_count;
  const char* const* plugins;
  size_t plugin_count;
  bool no_peer_access;
  const FerryNetworkOptions* network;

  size_t staging_bytes;
  size_t snapshot_bytes;
  size_t max_in_flight;
  size_t traced_transfers;

  /// Is passed to the functions below. It must outlive the engine and all its handles.
  void* context;
  /// If set, the engine starts no threads. It calls this, from any thread, when there is work for
  /// one more thread to call `ferry_engine_progress`. It must not call the engine.
  void (*wake)(void* context);
  /// If set, it is handed callbacks, and calls `ferry_task_run` once on each, where it likes.
  void (*run_callback)(void* context, FerryTask* task);
  /// Is told of a failure that nobody looked at. By default, that goes to standard error.
  FerryCallback on_unseen_failure;
  /// Both or neither. Staging and snapshots, aligned to 256; null means that there is no room.
  void* (*allocate_scratch)(void* context, FerryMemory memory, size_t size);
  void (*free_scratch)(void* context, FerryMemory memory, void* address, size_t size);
} FerryOptions;

/// `options` may be null.
FerryCode ferry_engine_create(const FerryOptions* options, FerryEngine** engine,
                              FerryStatus* status);
/// Cancels the transfers that have not started, and waits for the rest.
void ferry_engine_release(FerryEngine* engine);

/// Moves data for about 100 microseconds at most, runs the callbacks that fall due, and says
/// whether to call `again`. After false, `FerryOptions::wake` tells when.
FerryCode ferry_engine_progress(FerryEngine* engine, bool* again, FerryStatus* status);
/// Runs the callback, and releases the task.
FerryCode ferry_task_run(FerryTask* task, FerryStatus* status);
/// An event that completes when a submit would not be refused as `FERRY_BUSY`.
FerryCode ferry_engine_room(FerryEngine* engine, FerryEvent** event, FerryStatus* status);
/// The finished transfers among `FerryOptions::traced_transfers`, as JSON that Perfetto opens.
FerryCode ferry_engine_trace(const FerryEngine* engine, char** text, FerryStatus* status);
void ferry_text_release(char* text);

/// Bytes for `layout`, uninitialised and aligned to at least 256.
FerryCode ferry_engine_allocate(FerryEngine* engine, FerryMemory memory, const FerryLayout* layout,
                                FerryScalar scalar, FerryBuffer** buffer, FerryStatus* status);
/// Lets devices reach the caller's host bytes directly, until the buffer and its transfers are
/// gone.
FerryCode ferry_engine_pin(FerryEngine* engine, void* address, size_t size, FerryBuffer** buffer,
                           FerryStatus* status);
/// The memory that `address` points into.
FerryCode ferry_engine_locate(const FerryEngine* engine, const void* address, FerryMemory* memory,
                              FerryStatus* status);
/// These fail as `FERRY_UNSUPPORTED` if the machine has no such memory. Devices count from 0 among
/// those in use.
FerryCode ferry_engine_device(const FerryEngine* engine, size_t index, FerryMemory* memory,
                              FerryStatus* status);
FerryCode ferry_engine_pinned(const FerryEngine* engine, FerryMemory* memory, FerryStatus* status);
FerryCode ferry_engine_numa_node(const FerryEngine* engine, int number, FerryMemory* memory,
                                 FerryStatus* status);

typedef int32_t FerryMemoryKind;
enum {
  FERRY_HOST_MEMORY,
  FERRY_PINNED_MEMORY,
  FERRY_DEVICE_MEMORY,
  FERRY_FILE_MEMORY,
  FERRY_REMOTE_MEMORY,
};

typedef struct FerryMemoryInfo {
  FerryMemory memory;
  FerryMemoryKind kind;
  const char* name;  ///< Short and unique: "host", "numa0", "pinned", "device0".
  const char* description;
  uint64_t bytes;
  int number;  ///< The NUMA node or the device, as the system or the driver counts; or -1.
} FerryMemoryInfo;

typedef struct FerryChannelInfo {
  const char* name;
  const char* description;
  const unsigned* cpus;  ///< Where its workers run.
  size_t cpu_count;
} FerryChannelInfo;

/// What an engine found. All that it points at lives as long as the engine.
typedef struct FerryEngineInfo {
  const FerryMemoryInfo* memories;  ///< By id.
  size_t memory_count;
  size_t device_count;
  const FerryChannelInfo* channels;
  size_t channel_count;
  const char* const* notes;  ///< Why each plugin that is not in use was left out.
  size_t note_count;
} FerryEngineInfo;

FerryCode ferry_engine_info(const FerryEngine* engine, FerryEngineInfo* info, FerryStatus* status);
/// The launches, driver copies or host tasks so far of one of `FerryEngineInfo::channels`.
FerryCode ferry_engine_commands(const FerryEngine* engine, size_t channel, uint64_t* commands,
                                FerryStatus* status);

#ifdef __cplusplus
}
#endif
