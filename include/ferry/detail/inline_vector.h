#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace ferry::detail {

/// A vector that keeps its first `Inline` items in place, so common requests allocate nothing.
template <class T, std::size_t Inline>
class InlineVector {
 public:
  using value_type = T;

  InlineVector() noexcept {}  // NOLINT(modernize-use-equals-default): would zero the storage
  // These delegate, so that the destructor runs if copying an item throws.
  InlineVector(std::initializer_list<T> items) : InlineVector() { append(items); }
  InlineVector(std::span<const T> items) : InlineVector() { append(items); }
  InlineVector(const std::vector<T>& items) : InlineVector() { append(items); }
  InlineVector(const InlineVector& other) : InlineVector() { append(other); }
  InlineVector(InlineVector&& other) noexcept { take(other); }
  ~InlineVector() { release(); }

  InlineVector& operator=(const InlineVector& other) {
    if (this != &other) {
      clear();
      append(other);
    }
    return *this;
  }
  InlineVector& operator=(InlineVector&& other) noexcept {
    if (this != &other) {
      release();
      take(other);
    }
    return *this;
  }

  static InlineVector filled(std::size_t count, const T& value) {
    InlineVector items;
    items.reserve(count);
    std::uninitialized_fill_n(items.data_, count, value);
    items.size_ = count;
    return items;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T item) {
    reserve(size_ + 1);
    std::construct_at(data_ + size_++, std::move(item));
  }
  /// Adds a default item, to be filled in where it stays.
  T& emplace_back() {
    reserve(size_ + 1);
    ::new (static_cast<void*>(data_ + size_)) T;
    return data_[size_++];
  }
  void pop_back() { std::destroy_at(data_ + --size_); }
  void append(std::span<const T> items) {
    reserve(size_ + items.size());
    T* next = data_ + size_;
    if constexpr (std::is_nothrow_copy_constructible_v<T>) {
      for (const T& item : items) std::construct_at(next++, item);
    } else {
      std::uninitialized_copy(items.begin(), items.end(), next);
    }
    size_ += items.size();
  }
  void clear() {
    std::destroy_n(data_, size_);
    size_ = 0;
  }
  void reserve(std::size_t count) {
    if (count > capacity_) [[unlikely]] {
      grow(std::max(count, 2 * capacity_));
    }
  }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  T* in_place() { return reinterpret_cast<T*>(storage_); }

  [[gnu::noinline]] void grow(std::size_t capacity) {
    T* larger = std::allocator<T>().allocate(capacity);
    std::uninitialized_move_n(data_, size_, larger);
    release();
    data_ = larger;
    capacity_ = capacity;
  }
  void release() {
    std::destroy_n(data_, size_);
    if (data_ != in_place()) std::allocator<T>().deallocate(data_, capacity_);
  }
  void take(InlineVector& other) {
    size_ = other.size_;
    capacity_ = std::exchange(other.capacity_, Inline);
    if (other.data_ == other.in_place()) {
      data_ = in_place();
      for (std::size_t i = 0; i < size_; ++i) std::construct_at(data_ + i, std::move(other[i]));
      other.clear();
    } else {
      data_ = std::exchange(other.data_, other.in_place());
      other.size_ = 0;
    }
  }

  alignas(T) std::byte storage_[Inline * sizeof(T)];
  T* data_ = in_place();
  std::size_t size_ = 0;
  std::size_t capacity_ = Inline;
};

}  // namespace ferry::detail
