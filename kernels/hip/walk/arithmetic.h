#pragma once

// The built-in reductions, on values packed into 64-bit words. The operator and the scalar are
// chosen at run time, once for a batch, so one kernel serves them all.

#include <cstdint>
#include <type_traits>

#include "ferry/device/hip.h"
#include "ferry/reduction.h"
#include "ferry/scalar.h"
#include "kernels/hip/walk/access.h"

namespace ferry::hip::walk {

__device__ __forceinline__ float as_float(std::uint32_t bits) {
  return __builtin_bit_cast(float, bits);
}
__device__ __forceinline__ std::uint32_t as_bits(float value) {
  return __builtin_bit_cast(std::uint32_t, value);
}

__device__ __forceinline__ float to_float(Half half) {
  const std::uint32_t magnitude = (half.bits & 0x7fffU) << 13;
  const std::uint32_t bits =
      magnitude >= 0x0f800000 ? magnitude | 0x7f800000 : as_bits(as_float(magnitude) * 0x1p112F);
  return as_float(bits | (half.bits & 0x8000U) << 16);
}

/// Drops the low `Dropped` bits, rounding to nearest even.
template <int Dropped>
__device__ __forceinline__ std::uint32_t round_off(std::uint32_t bits) {
  return (bits + ((1U << (Dropped - 1)) - 1) + (bits >> Dropped & 1)) >> Dropped;
}

// A float has over twice the digits of either 16-bit type, so rounding twice changes nothing.

__device__ __forceinline__ Half sum_of(Half a, Half b) {
  const std::uint32_t sum = as_bits(to_float(a) + to_float(b));
  const std::uint32_t magnitude = sum & 0x7fffffff;
  // A sum that is subnormal as a half is exact, so it survives the scaling.
  const std::uint32_t rounded = round_off<13>(as_bits(as_float(magnitude) * 0x1p-112F));
  const std::uint32_t bits = magnitude > 0x7f800000 ? 0x7e00U : lesser(rounded, 0x7c00U);
  return {static_cast<std::uint16_t>(bits | (sum >> 16 & 0x8000))};
}

__device__ __forceinline__ Bfloat16 sum_of(Bfloat16 a, Bfloat16 b) {
  const std::uint32_t sum =
      as_bits(as_float(std::uint32_t{a.bits} << 16) + as_float(std::uint32_t{b.bits} << 16));
  return {
      static_cast<std::uint16_t>((sum & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : round_off<16>(sum))};
}

template <class T>
__device__ __forceinline__ T sum_of(T a, T b) {
  return static_cast<T>(a + b);
}

/// Combines the low `Bytes` of each word, or one value if that is longer. Higher bits are lost.
template <int Bytes, int Count>
class Combiner {
 public:
  __device__ __forceinline__ Combiner(std::uint64_t (&to)[Count],
                                      const std::uint64_t (&from)[Count])
      : to_(to), from_(from) {}

  __device__ __forceinline__ void operator()(Operator op, Scalar scalar) {
    using U64 = std::uint64_t;
    switch (op) {
      case Operator::bit_and: return apply<U64>([](U64 a, U64 b) { return a & b; });
      case Operator::bit_or: return apply<U64>([](U64 a, U64 b) { return a | b; });
      case Operator::bit_xor: return apply<U64>([](U64 a, U64 b) { return a ^ b; });
      default: break;
    }
    switch (scalar) {
      case Scalar::int8:
      case Scalar::uint8: return integers<std::uint8_t>(op, scalar == Scalar::int8);
      case Scalar::int16:
      case Scalar::uint16: return integers<std::uint16_t>(op, scalar == Scalar::int16);
      case Scalar::int32:
      case Scalar::uint32: return integers<std::uint32_t>(op, scalar == Scalar::int32);
      case Scalar::int64:
      case Scalar::uint64: return integers<U64>(op, scalar == Scalar::int64);
      case Scalar::half: return add<Half>();
      case Scalar::bfloat16: return add<Bfloat16>();
      case Scalar::float32: return reals<float>(op);
      default: return reals<double>(op);
    }
  }

 private:
  template <class T, class Function>
  __device__ __forceinline__ void apply(const Function& function) {
    using Bits = Granule<sizeof(T)>;
    constexpr int kLanes = Bytes > sizeof(T) ? Bytes / sizeof(T) : 1;
    each<Count>([&](int k) {
      std::uint64_t result = 0;
      each<kLanes>([&](int lane) {
        const int shift = lane * 8 * static_cast<int>(sizeof(T));
        const T value = function(__builtin_bit_cast(T, static_cast<Bits>(to_[k] >> shift)),
                                 __builtin_bit_cast(T, static_cast<Bits>(from_[k] >> shift)));
        result |= std::uint64_t{__builtin_bit_cast(Bits, value)} << shift;
      });
      to_[k] = result;
    });
  }

  template <class T>
  __device__ __forceinline__ void add() {
    apply<T>([](T a, T b) { return sum_of(a, b); });
  }

  template <class T>
  __device__ __forceinline__ void integers(Operator op, bool is_signed) {
    if (op == Operator::sum) return add<T>();
    if (op == Operator::product)
      return apply<T>([](T a, T b) { return static_cast<T>(1U * a * b); });
    // Flipping the top bit orders signed numbers, and flipping all reverses the order.
    const auto top = static_cast<T>(is_signed ? T{1} << (8 * sizeof(T) - 1) : 0);
    const auto flip = static_cast<T>(op == Operator::max ? ~top : top);
    apply<T>([&](T a, T b) { return (b ^ flip) < (a ^ flip) ? b : a; });
  }

  template <class T>
  __device__ __forceinline__ void reals(Operator op) {
    if (op == Operator::sum) return add<T>();
    if (op == Operator::product) return apply<T>([](T a, T b) { return a * b; });
    // By bits, since a compiler may turn a choice between reals into an instruction that treats
    // zeros and NaNs differently.
    using Bits = Granule<sizeof(T)>;
    const Bits flip = op == Operator::max ? Bits{1} << (8 * sizeof(T) - 1) : 0;
    apply<Bits>([&](Bits a, Bits b) {
      return __builtin_bit_cast(T, Bits(b ^ flip)) < __builtin_bit_cast(T, Bits(a ^ flip)) ? b : a;
    });
  }

  std::uint64_t (&to_)[Count];
  const std::uint64_t (&from_)[Count];
};

/// A built-in reduction as kernels take it.
struct Arithmetic {
  Operator op;
  Scalar scalar;
  int size;

  static Arithmetic of(const ReductionTable& table) {
    return {table.built_in.value_or(Operator::sum), table.scalar, static_cast<int>(table.to_size)};
  }

  template <int Bytes, int Count>
  __device__ __forceinline__ void combine(std::uint64_t (&to)[Count],
                                          const std::uint64_t (&from)[Count]) const {
    Combiner<Bytes, Count>(to, from)(op, scalar);
  }
};

/// Reads the word of `width` aligned bytes at each live site that has a source.
template <class Offset, int Batch>
__device__ __forceinline__ void read_operands(const Site<Offset> (&sites)[Batch], int width,
                                              std::uint64_t constant,
                                              std::uint64_t (&operands)[Batch]) {
  with_width<8>(width, [&](auto granule) {
    each<Batch>([&](int k) {
      operands[k] = constant;
      if (sites[k].live && sites[k].sourced) operands[k] = read<decltype(granule)>(sites[k].from);
    });
  });
}

}  // namespace ferry::hip::walk
