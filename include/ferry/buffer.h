#pragma once

#include <cstddef>
#include <memory>

#include "ferry/view.h"

namespace ferry {

/// A view that owns its bytes, from `Engine::allocate` or `Engine::pin`. It may be dropped while
/// transfers use it: they keep the bytes until they complete. Later ones are refused.
class Buffer : public View {
 public:
  Buffer() = default;
  Buffer(Buffer&&) = default;
  Buffer& operator=(Buffer&&) = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() = default;

  /// The first byte of the allocation, as a pointer of its own memory.
  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(bytes_.get());
  }
  std::size_t size() const { return size_; }
  Memory memory() const { return memory_; }

  /// The bytes from `offset` on, under another layout. Throws `Error` if it reaches outside them.
  View view(Layout layout, std::int64_t offset = 0, Scalar scalar = Scalar::unknown) const;

 private:
  friend class Engine;

  Buffer(std::shared_ptr<void> bytes, std::size_t size, Memory memory, Layout layout,
         std::int64_t offset, Scalar scalar);

  std::shared_ptr<void> bytes_;
  std::size_t size_ = 0;
  Memory memory_;
};

}  // namespace ferry
