#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferry/buffer.h"
#include "ferry/options.h"
#include "ferry/prepared.h"
#include "ferry/transfer.h"

namespace ferry {

namespace runtime {
class Core;
}

/// A channel as people see it.
struct ChannelReport {
  std::string name;
  std::string description;
  std::vector<unsigned> cpus;  ///< Where its workers run.
  std::uint64_t commands = 0;  ///< Launches, driver copies or host tasks so far.
};

/// Finds the machine's memories and channels, and runs transfers on them in the background.
/// Every call is thread-safe, and engines share nothing.
class Engine {
 public:
  /// Throws `Error` if an option cannot be met.
  explicit Engine(EngineOptions options = {});
  /// Cancels the transfers that have not started, and waits for the rest.
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// Starts any transfer, and never waits or throws: a refused one gives a failed event.
  Event submit(const Transfer& transfer);
  /// These are `submit`, and also refuse a transfer that is not of the kind that they name.
  Event copy(const Transfer& transfer);
  Event fill(const Transfer& transfer);
  Event reduce(const Transfer& transfer);
  /// Completes when a submit would not be refused as `busy`.
  Event room();
  /// Moves data for about 100 microseconds at most, runs the callbacks that fall due, and says
  /// whether to call again. After false, `EngineOptions::wake` tells when.
  bool progress();

  /// Checks and plans transfers now, to post them many times. They have no `after`, `arrival`,
  /// `late` or `profile`. Throws `Error` where `submit` would refuse.
  Prepared prepare(const std::vector<Transfer>& transfers);
  /// Starts the transfers of `prepared`, in no set order, under one event. Like `submit`, it never
  /// waits or throws.
  Event post(const Prepared& prepared, const Post& post = {});
  /// The plan of a transfer, as text. Touches no data. Throws `Error` where `submit` would refuse,
  /// and for a `late` count.
  std::string explain(const Transfer& transfer);
  /// The finished transfers among `EngineOptions::traced_transfers`, as JSON that Perfetto opens.
  std::string trace() const;

  /// Bytes for `layout`, uninitialised and aligned to at least 256. Throws `Error` on failure.
  Buffer allocate(Memory memory, Layout layout, Scalar scalar = Scalar::unknown);
  /// The same for a dense array of `T`.
  template <class T>
  Buffer allocate(Memory memory, const Shape& shape) {
    return allocate(memory, Layout::dense(shape, sizeof(T)), kScalarOf<T>);
  }
  /// Lets devices reach the caller's host bytes directly, until the buffer and the transfers that
  /// use it are gone. The buffer is a 1-D array of those bytes, and does not free them.
  Buffer pin(void* address, std::size_t size);
  /// The memory that `address` points into; the host's if no plugin knows it.
  Memory locate(const void* address) const;

  /// Listed by `Memory::id`.
  std::span<const MemoryInfo> memories() const;
  /// The GPUs in use.
  std::size_t device_count() const;
  /// Ordinary host memory, the same in every engine.
  static Memory host() { return {}; }
  /// These throw `Error` if the machine has no such memory. Devices count from 0 among those in
  /// use.
  Memory numa_node(int number) const;
  Memory pinned() const;
  Memory device(std::size_t index) const;

  /// Every channel, with its commands so far.
  std::vector<ChannelReport> channels() const;
  /// Why each plugin that is not in use was left out.
  std::span<const std::string> notes() const;
  /// The extension `T` of the plugin that owns `memory`, or null.
  template <class T>
  T* extension(Memory memory) const {
    return static_cast<T*>(extension(memory, T::kName));
  }
  /// The same for the first memory that has one.
  template <class T>
  T* extension() const {
    return static_cast<T*>(extension(T::kName));
  }

 private:
  void* extension(Memory memory, std::string_view name) const;
  void* extension(std::string_view name) const;

  std::shared_ptr<runtime::Core> core_;
};

}  // namespace ferry
