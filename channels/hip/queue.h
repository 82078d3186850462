#pragma once

#include <bit>
#include <cstddef>
#include <memory>
#include <utility>

namespace ferry::hip {

/// First in, first out. Unlike `std::deque`, it allocates only when it outgrows its capacity, so
/// code that must not throw can use it.
template <class T>
class Queue {
 public:
  explicit Queue(std::size_t capacity)
      : capacity_(std::bit_ceil(capacity)),
        items_(std::make_unique_for_overwrite<T[]>(capacity_)) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t place) const { return items_[(first_ + place) & (capacity_ - 1)]; }
  T& front() const { return (*this)[0]; }

  T& push(T item) {
    if (size_ == capacity_) grow();
    return (*this)[size_++] = std::move(item);
  }
  /// The items stay until their places are used again.
  void pop(std::size_t count) {
    size_ -= count;
    first_ = empty() ? 0 : first_ + count;
  }

 private:
  void grow() {
    Queue larger(2 * capacity_);
    for (; larger.size_ < size_; ++larger.size_) {
      larger[larger.size_] = std::move((*this)[larger.size_]);
    }
    *this = std::move(larger);
  }

  std::size_t capacity_;
  std::unique_ptr<T[]> items_;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

}  // namespace ferry::hip
