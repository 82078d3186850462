#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "ferry/channel/channel.h"
#include "kernels/host/indexed.h"
#include "kernels/host/patches.h"
#include "kernels/host/ranges.h"

namespace ferry::host {

/// Where one side of an indirect step is at some point: the offsets that its two walks give.
struct Place {
  std::int64_t data = 0;
  std::int64_t index = 0;  ///< Bytes into an index array, or entries into a list of ranges.
};

/// Turns points into the addresses of one side of an indirect step, whether direct or not.
class Locator {
 public:
  Locator(const std::optional<Lookup>& lookup, const Operand& operand, const Task& task,
          std::span<const std::int64_t> directory);

  /// Writes the addresses of `count` points, each `step` after the last, with null for a bad index.
  /// Returns whether all were good.
  bool locate(Place first, Place step, std::int64_t count, std::byte** addresses);

  /// Whether it is indexed in the way that `Indexed` describes, for points `step` apart.
  bool is_plain(Place step) const;
  /// The address and stride of a direct or plain side. A plain one also sets the indices of `job`.
  Stretch describe(Place first, Place step, Indexed& job) const;

  /// The stride of every `stretch` of points `step` apart, if they come in stretches of one stride.
  std::optional<std::int64_t> stretch_stride(Place step) const;
  /// As many as possible of `most` points, for a side that has a `stretch_stride`.
  Stretch stretch(Place first, std::int64_t most) {
    if (!reader_ || !finder_) return {displaced(base_, first.data), most};
    const std::int64_t entry = first_entry_ + first.index;
    if (const auto run = reader_->read_next(entry, most, bounds_)) [[likely]] {
      return {corner_ + (run->begin - bounds_.begin) * stride_ + first.data, run->end - run->begin};
    }
    Stretch found = reader_->read(entry, most, *finder_);
    if (found.address != nullptr) found.address += first.data;
    return found;
  }

 private:
  /// The side's data if it is direct, and otherwise its indices.
  std::byte* base_;
  Scalar scalar_ = Scalar::unknown;
  std::size_t rank_ = 0;
  std::int64_t first_entry_ = 0;
  /// For a target that is one affine array of rank 1. Otherwise the bounds are empty.
  Range bounds_;
  std::byte* corner_ = nullptr;
  std::int64_t stride_ = 0;
  std::optional<PatchFinder> finder_;
  std::optional<RangeReader> reader_;
};

}  // namespace ferry::host
