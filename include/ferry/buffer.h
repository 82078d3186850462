#pragma once

#include <cstddef>
#include <memory>

#include "ferry/view.h"

namespace ferry {

/// Whether transfers may write to some bytes.
enum class Access : bool { read, read_write };

/// A view that owns its bytes, as from `Engine::allocate`. It may be dropped while transfers use
/// it: they keep the bytes until they complete. Later ones are refused.
class Buffer : public View {
 public:
  Buffer() = default;
  Buffer(Buffer&&) = default;
  Buffer& operator=(Buffer&&) = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() = default;

  /// The `size` bytes at `bytes`, as a 1-D array. It and its transfers share their ownership.
  static Buffer adopt(std::shared_ptr<void> bytes, std::size_t size, Memory memory = {},
                      Access access = Access::read_write);
  /// One field with any byte strides, whose lower corner is at `base`. The buffer's bytes reach
  /// from its lowest to its highest. It and its transfers share `owner`.
  static Buffer adopt(std::shared_ptr<void> owner, Base base, const Box& bounds,
                      std::int64_t element_size, const Point& strides, Scalar scalar);

  /// The first byte of the allocation, as a pointer of its own memory.
  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(bytes_.get());
  }
  std::size_t size() const { return size_; }
  Memory memory() const { return memory_; }
  Access access() const { return access_; }
  /// A share in the ownership of the bytes.
  const std::shared_ptr<void>& owner() const { return bytes_; }

  /// The bytes from `offset` on, under another layout. Throws `Error` if it reaches outside them.
  View view(Layout layout, std::int64_t offset = 0, Scalar scalar = Scalar::unknown) const;
  /// The same, as a dense array of `T`.
  template <class T>
  View view(const Shape& shape, std::int64_t offset = 0) const {
    return view(Layout::dense(shape, sizeof(T)), offset, kScalarOf<T>);
  }

 private:
  friend class Engine;

  Buffer(std::shared_ptr<void> bytes, std::size_t size, Memory memory, Layout layout,
         std::int64_t offset, Scalar scalar, Access access = Access::read_write);
  Buffer(Base base, const Box& bounds, std::int64_t element_size, const Point& strides,
         Scalar scalar)
      : View(std::move(base), bounds, element_size, strides, scalar) {}

  std::shared_ptr<void> bytes_;
  std::size_t size_ = 0;
  Memory memory_;
  Access access_ = Access::read_write;
};

}  // namespace ferry
