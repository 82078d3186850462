#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ferry/scalar.h"
#include "ferry/side.h"

namespace ferry {

/// The built-in reductions. Integers wrap around. `min` and `max` keep the destination's value
/// unless the source's compares lower or higher. Half and bfloat16 have only `sum`, rounded to
/// nearest even after each addition.
enum class Operator : std::uint8_t { sum, product, min, max, bit_and, bit_or, bit_xor };

namespace device {
/// What a GPU needs to apply a user's reduction; see `ferry/device/reduction.h`.
struct ReductionLaunch;
}  // namespace device

/// Everything that channels know of a reduction.
struct ReductionTable {
  /// Combines `count` values, each `*_stride` bytes after the last.
  using Run = void (*)(std::byte* to, std::int64_t to_stride, const std::byte* from,
                       std::int64_t from_stride, std::int64_t count);

  std::string name{};
  std::int64_t to_size = 0;
  std::int64_t from_size = 0;
  /// The source value that changes nothing.
  std::vector<std::byte> identity{};

  /// Set for a built-in reduction, which channels run with their own kernels.
  std::optional<Operator> built_in{};
  Scalar scalar = Scalar::unknown;

  /// A user's, for values of any alignment that no other thread touches.
  Run run = nullptr;
  /// A user's, by atomics on destinations aligned to `to_size`. Null if no atomic is that size.
  Run run_atomically = nullptr;
  /// In place of `run`, for a reduction that has state, such as another runtime's.
  std::function<std::remove_pointer_t<Run>> run_with_state{};
  /// A user's, on a GPU. Null if it was compiled for the host only.
  void (*launch)(const device::ReductionLaunch&) = nullptr;

  /// The reduction that combines two source values, if it is not this one.
  std::shared_ptr<const ReductionTable> fold{};
};

/// How a transfer combines source into destination. Cheap to copy. The default just stores.
class Reduction {
 public:
  Reduction() = default;
  /// Throws `Error` if the operator is not defined for the scalar.
  Reduction(Operator op, Scalar scalar);
  explicit Reduction(std::shared_ptr<const ReductionTable> table) : table_(std::move(table)) {}

  explicit operator bool() const { return table_ != nullptr; }
  const std::shared_ptr<const ReductionTable>& table() const { return table_; }
  /// The source value that changes nothing, to fill an accumulator with.
  Side identity() const;
  /// The reduction of one accumulator into another.
  Reduction fold() const { return table_ && table_->fold ? Reduction(table_->fold) : *this; }

 private:
  std::shared_ptr<const ReductionTable> table_;
};

/// The built-in reductions of the number type `T`. They throw `Error` if it has none.
template <class T>
Reduction sum() {
  return {Operator::sum, kScalarOf<T>};
}
template <class T>
Reduction product() {
  return {Operator::product, kScalarOf<T>};
}
template <class T>
Reduction minimum() {
  return {Operator::min, kScalarOf<T>};
}
template <class T>
Reduction maximum() {
  return {Operator::max, kScalarOf<T>};
}

namespace detail {

template <class T>
T load(const std::byte* address) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), address, sizeof(T));
  return std::bit_cast<T>(bytes);
}

template <class Op>
void run(std::byte* to, std::int64_t to_stride, const std::byte* from, std::int64_t from_stride,
         std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    auto value = load<typename Op::To>(to + i * to_stride);
    Op::apply(value, load<typename Op::From>(from + i * from_stride));
    std::memcpy(to + i * to_stride, &value, sizeof value);
  }
}

/// The unsigned integer of `Size` bytes, which is 1, 2, 4 or 8.
template <std::size_t Size>
using Bits = std::conditional_t<
    Size == 8, std::uint64_t,
    std::conditional_t<Size == 4, std::uint32_t,
                       std::conditional_t<Size == 2, std::uint16_t, std::uint8_t>>>;

template <class Op>
void run_atomically(std::byte* to, std::int64_t to_stride, const std::byte* from,
                    std::int64_t from_stride, std::int64_t count) {
  using Word = Bits<sizeof(typename Op::To)>;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(to + i * to_stride));
    const auto operand = load<typename Op::From>(from + i * from_stride);
    for (Word seen = word.load(std::memory_order_relaxed);;) {
      auto value = std::bit_cast<typename Op::To>(seen);
      Op::apply(value, operand);
      if (word.compare_exchange_weak(seen, std::bit_cast<Word>(value), std::memory_order_relaxed)) {
        break;
      }
    }
  }
}

template <class Op>
ReductionTable host_table(std::string name) {
  const typename Op::From identity = Op::identity();
  const auto bytes = std::as_bytes(std::span(&identity, 1));
  constexpr std::size_t kSize = sizeof(typename Op::To);
  ReductionTable table{.name = std::move(name),
                       .to_size = kSize,
                       .from_size = sizeof identity,
                       .identity = {bytes.begin(), bytes.end()},
                       .run = run<Op>};
  if constexpr (sizeof(Bits<kSize>) == kSize) table.run_atomically = run_atomically<Op>;
  return table;
}

}  // namespace detail

/// Marks a function of a user's reduction as callable on the host and on a GPU.
#if defined(__CUDACC__) || defined(__HIP__)
#define FERRY_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define FERRY_HOST_DEVICE
#endif

namespace detail {

/// `Op`'s fold, as a reduction of its own.
template <class Op>
struct Fold {
  using To = typename Op::From;
  using From = typename Op::From;
  static From identity() { return Op::identity(); }
  FERRY_HOST_DEVICE static void apply(To& to, const From& from) { Op::fold(to, from); }
};

}  // namespace detail

/// A user's reduction for destinations in host memory; `ferry/device/reduction.h` adds GPUs.
/// Make it once and keep it. Ferry makes it atomic, so `Op` is plain code:
///
///     struct Op {
///       using To = ...;    // trivially copyable
///       using From = ...;  // trivially copyable; may differ from To
///       static From identity();
///       static void apply(To& to, const From& from);
///       static void fold(From& to, const From& from);
///     };
template <class Op>
Reduction host_reduction(const std::string& name) {
  ReductionTable table = detail::host_table<Op>(name);
  table.fold =
      std::make_shared<const ReductionTable>(detail::host_table<detail::Fold<Op>>(name + " fold"));
  return Reduction(std::make_shared<const ReductionTable>(std::move(table)));
}

}  // namespace ferry
