#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/host/mover.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Collects strips, so that the inner loop can prefetch those to come. The owner must `flush` it.
class StripQueue {
 public:
  StripQueue(Mover& mover, std::int64_t element, std::int64_t from_stride, std::int64_t to_stride)
      : mover_(mover), form_{{}, element, from_stride, to_stride} {}

  void push(const Strip& strip) {
    strips_[size_++] = strip;
    form_.longest = std::max(form_.longest, strip.count);
    if (size_ == strips_.size()) flush();
  }
  void flush() {
    form_.list = {strips_.data(), size_};
    mover_.move(form_);
    form_.longest = 0;
    size_ = 0;
  }

 private:
  Mover& mover_;
  Strips form_;
  std::size_t size_ = 0;
  std::array<Strip, 512> strips_;
};

}  // namespace ferry::host
