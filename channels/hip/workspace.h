#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "channels/hip/device.h"
#include "channels/hip/mappings.h"
#include "channels/hip/owner_cache.h"
#include "channels/hip/tuning.h"
#include "channels/hip/vendor.h"

namespace ferry::hip {

/// Frees pooled memory after the work that is on a stream by then.
struct StreamReleaser {
  hipStream_t stream = nullptr;

  void operator()(void* address) const {
    if (hipFreeAsync(address, stream) != hipSuccess) forget_error();
  }
};
using PooledPointer = std::unique_ptr<void, StreamReleaser>;

/// Bytes that were uploaded for any stream to use. Whoever uses them holds on to the table.
class Table {
 public:
  /// Starts to copy `source` to `bytes`, on the stream that frees them.
  Table(std::vector<std::byte> source, PooledPointer bytes);
  ~Table() { settle(); }
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  /// The address, for work that is put on `stream` from now on.
  void* use_on(hipStream_t stream);
  /// Says that some such work has finished, and so has the upload.
  void arrived() { source_ = std::vector<std::byte>(); }

 private:
  hipStream_t uploads() const { return bytes_.get_deleter().stream; }
  /// Waits until the source is free.
  void settle();

  /// CUDA does not promise to have read pageable memory by the time that a copy's call returns.
  std::vector<std::byte> source_;
  PooledPointer bytes_;
  OwnedEvent uploaded_ = make_event();  ///< Null once it has been seen to complete.
};

/// What the streams of one channel share. The device must be current for every call.
class Workspace {
 public:
  Workspace(Device& owner, const std::atomic<bool>& aliases_seen, Mappings& opened)
      : device(owner), aliases(aliases_seen), mappings(opened) {}

  /// From a pool that works in stream order, so that neither this nor freeing waits for the device.
  PooledPointer allocate(std::size_t size, hipStream_t stream);
  /// Goes by a stream of its own, because a copy from pageable memory waits for its stream.
  std::shared_ptr<Table> upload(std::vector<std::byte> bytes);
  Table& locks();

  void count_command() { commands_.store(commands() + 1, std::memory_order_relaxed); }
  /// Thread-safe.
  std::uint64_t commands() const { return commands_.load(std::memory_order_relaxed); }

  OwnerCache<Table>& resident() { return resident_; }
  OwnerCache<const void>& remembered() { return remembered_; }

  Device& device;
  /// Whether any pinned memory has another address on the device.
  const std::atomic<bool>& aliases;
  Mappings& mappings;

 private:
  OwnedPool pool_;
  OwnedStream uploads_;
  std::shared_ptr<Table> locks_;
  OwnerCache<Table> resident_{kChannelTuning.cached_entries, kChannelTuning.resident_bytes};
  OwnerCache<const void> remembered_{kChannelTuning.cached_entries, 0};
  std::atomic<std::uint64_t> commands_ = 0;
};

}  // namespace ferry::hip
