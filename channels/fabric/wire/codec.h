#pragma once

// Integers travel as base-128 varints, signed ones zigzagged. A type that travels lists its members
// in `fields`, which serves to write and to read it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "ferry/status.h"

namespace ferry::fabric {

using Bytes = std::span<const std::byte>;
using ByteVector = std::vector<std::byte>;

/// Bytes that no engine of this version sends.
class Malformed : public Error {
 public:
  explicit Malformed(const std::string& what) : Error(Code::peer_error, what) {}
};

inline void require(bool holds, const char* fault) {
  if (!holds) throw Malformed(fault);
}

class Writer {
 public:
  explicit Writer(ByteVector& out) : out_(out) {}

  template <class... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
      auto left = static_cast<std::uint64_t>(value);
      for (; left >= 0x80; left >>= 7) out_.push_back(static_cast<std::byte>(left | 0x80));
      out_.push_back(static_cast<std::byte>(left));
    } else if constexpr (std::is_signed_v<T>) {
      put(static_cast<std::uint64_t>(value) << 1 ^ (value < 0 ? ~std::uint64_t{0} : 0));
    } else {
      T::fields(value, *this);
    }
  }
  void put(Bytes bytes) {
    put(bytes.size());
    out_.insert(out_.end(), bytes.begin(), bytes.end());
  }
  void put(const ByteVector& bytes) { put(Bytes(bytes)); }
  void put(const std::string& text) { put(std::as_bytes(std::span(text))); }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }

  ByteVector& out_;
};

/// Throws `Malformed`. The `Bytes` that it reads point into its input. It checks no enumerator.
class Reader {
 public:
  static constexpr std::size_t kMostItems = 64;
  static constexpr std::size_t kMostText = 1024;

  explicit Reader(Bytes in) : in_(in) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }
  template <class T>
  T read() {
    T value{};
    get(value);
    return value;
  }
  /// Reads a `T` that must be all that is left.
  template <class T>
  T read_last() {
    T value = read<T>();
    require(empty(), "bytes are left over");
    return value;
  }
  bool empty() const { return in_.empty(); }

 private:
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      require(!in_.empty() && shift < 64, "a number is cut short or too long");
      const auto part = static_cast<std::uint64_t>(in_[0]);
      in_ = in_.subspan(1);
      value |= (part & 0x7f) << shift;
      if (part < 0x80) return value;
    }
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(read<std::underlying_type_t<T>>());
    } else if constexpr (std::is_unsigned_v<T>) {
      const std::uint64_t wide = varint();
      require(wide <= std::numeric_limits<T>::max(), "a number is too large");
      value = static_cast<T>(wide);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      const std::uint64_t zigzag = varint();
      value = static_cast<T>(zigzag >> 1 ^ (0 - (zigzag & 1)));
    } else {
      T::fields(value, *this);
    }
  }
  void get(Bytes& bytes) {
    const std::uint64_t size = varint();
    require(size <= in_.size(), "a list of bytes is cut short");
    bytes = in_.first(size);
    in_ = in_.subspan(size);
  }
  void get(ByteVector& bytes) {
    const auto view = read<Bytes>();
    bytes.assign(view.begin(), view.end());
  }
  /// A peer's text ends up in messages and logs, so it loses its control characters.
  void get(std::string& text) {
    const auto view = read<Bytes>();
    require(view.size() <= kMostText, "a text is too long");
    text.assign(reinterpret_cast<const char*>(view.data()), view.size());
    std::ranges::replace_if(
        text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  }
  template <class T>
  void get(std::optional<T>& value) {
    value = read<bool>() ? std::optional(read<T>()) : std::nullopt;
  }
  template <class T>
  void get(std::vector<T>& values) {
    const std::uint64_t size = varint();
    require(size <= kMostItems, "a list is too long");
    values.resize(size);
    for (T& value : values) get(value);
  }

  Bytes in_;
};

template <class T>
ByteVector encoded(const T& value) {
  ByteVector bytes;
  Writer{bytes}(value);
  return bytes;
}

}  // namespace ferry::fabric
