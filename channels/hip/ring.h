#pragma once

#include <cstddef>
#include <cstdint>

#include "channels/hip/tuning.h"
#include "channels/hip/vendor.h"
#include "ferry/detail/arithmetic.h"

namespace ferry::hip {

/// Pinned bytes for kernels to read, given back in the order that they were taken.
class Ring {
 public:
  static constexpr std::size_t kBytes = kChannelTuning.ring_bytes;
  static constexpr std::size_t kAlignment = 128;
  /// What may be taken, in all, after `has_room` says yes.
  static constexpr std::size_t kPromisedBytes = kBytes * 3 / 8;

  bool has_room() const { return head_ - tail_ <= kBytes - 2 * kPromisedBytes; }

  /// Null if the ring is too full.
  std::byte* take(std::size_t size) {
    size = detail::round_up(static_cast<std::int64_t>(size), kAlignment);
    const std::size_t to_end = kBytes - head_ % kBytes;
    const std::uint64_t start = size <= to_end ? head_ : head_ + to_end;
    if (start + size - tail_ > kBytes) return nullptr;
    if (!pinned_) pinned_.reset(static_cast<std::byte*>(allocate_pinned(kBytes)));
    head_ = start + size;
    return pinned_.get() + start % kBytes;
  }

  /// Device memory that is the caller's for as long as `taken` is.
  std::byte* mirror_of(const std::byte* taken) {
    if (!mirror_) mirror_.reset(static_cast<std::byte*>(allocate_on_device(kBytes)));
    return mirror_.get() + (taken - pinned_.get());
  }

  std::uint64_t mark() const { return head_; }
  /// Gives back everything that was taken before `mark`.
  void give_back(std::uint64_t mark) { tail_ = mark; }

 private:
  PinnedPointer<std::byte> pinned_;
  DevicePointer<std::byte> mirror_;
  std::uint64_t head_ = 0;
  std::uint64_t tail_ = 0;
};

}  // namespace ferry::hip
