#pragma once

#include <sys/uio.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "ferry/buffer.h"
#include "ferry/channel/descriptor.h"
#include "ferry/channel/far_regions.h"

namespace ferry::file {

/// Throws `Error` for the failure in `errno`: "cannot VERB PATH: REASON".
[[noreturn]] void fail(std::string_view verb, const std::filesystem::path& path);

/// Throws `Error` on failure.
Descriptor open_path(const std::filesystem::path& path, int flags);

enum class Direction : bool { read, write };

/// A file that buffers name by addresses. All buffers of one file share it, so that overlap between
/// them shows. Every call throws `Error` on failure.
class OpenFile {
 public:
  /// Keeps others' shared reductions, in any process, out of some bytes.
  class Lock {
   public:
    Lock(const OpenFile& file, Range bytes);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    bool set(int type) const;

    const OpenFile& file_;
    Range bytes_;
  };

  OpenFile(const std::filesystem::path& path, std::int64_t size);

  /// Takes in one more opening of the file. Calls must not overlap one another.
  void add(Descriptor descriptor, Access access, std::int64_t size);

  const AddressRange& addresses() const { return addresses_; }
  std::int64_t offset_of(const std::byte* address) const { return address - addresses_.begin(); }
  /// A write here flushes the file, so a flush is queued, ordered and cancelled as transfers are.
  std::byte* doorbell() const { return addresses_.begin() + addresses_.size(); }

  /// Refuses bytes up to `end` that no buffer has the right to, or that a write would add.
  void check_reach(std::int64_t end, Direction direction) const;
  /// Moves all of `pieces`, which it uses up, to or from the bytes from `offset` on.
  void move(Direction direction, std::int64_t offset, std::span<iovec> pieces) const;
  /// Writes `bytes`, which lie end to end, to `runs`, which come in rising order.
  void scatter(std::span<std::byte> bytes, std::span<const Range> runs) const;
  /// Calls must not overlap one another.
  void flush();

 private:
  [[noreturn]] void fail_as_short(std::int64_t end) const;
  std::int64_t present_size() const;
  /// Says whether it wrote them all.
  bool scatter_by_mapping(std::span<std::byte> bytes, std::span<const Range> runs) const;

  std::filesystem::path path_;
  AddressRange addresses_;
  Descriptor reader_;  ///< The first opening, which never changes.
  Descriptor later_writer_;
  std::atomic<int> writer_ = -1;
  std::atomic<std::int64_t> size_ = 0;
  std::atomic<bool> is_local_ = false;
  bool name_is_durable_ = false;
  int flush_error_ = 0;
};

}  // namespace ferry::file
