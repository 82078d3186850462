#include "ferry/reduction.h"

#include <limits>

#include "runtime/model/refusal.h"

namespace ferry {
namespace {

constexpr std::array kOperatorNames{"sum", "product", "min", "max", "and", "or", "xor"};

template <class T>
std::vector<std::byte> bytes_of(T value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

/// Empty if the operator is not defined for the type.
template <class T>
std::vector<std::byte> identity_of(Operator op) {
  using Limits = std::numeric_limits<T>;
  constexpr bool kInteger = Limits::is_integer;
  if (!kInteger && op >= Operator::bit_and) return {};
  switch (op) {
    // Adding +0 would turn -0 into +0.
    case Operator::sum: return bytes_of(static_cast<T>(-0.0));
    case Operator::product: return bytes_of<T>(1);
    case Operator::min: return bytes_of<T>(kInteger ? Limits::max() : Limits::infinity());
    case Operator::max: return bytes_of<T>(kInteger ? Limits::lowest() : -Limits::infinity());
    case Operator::bit_and: return bytes_of(static_cast<T>(-1));
    case Operator::bit_or:
    case Operator::bit_xor: return bytes_of<T>(0);
  }
  return {};
}

std::vector<std::byte> identity_of(Operator op, Scalar scalar) {
  constexpr std::uint16_t kNegativeZero = 0x8000;
  switch (scalar) {
    case Scalar::int8: return identity_of<std::int8_t>(op);
    case Scalar::uint8: return identity_of<std::uint8_t>(op);
    case Scalar::int16: return identity_of<std::int16_t>(op);
    case Scalar::uint16: return identity_of<std::uint16_t>(op);
    case Scalar::int32: return identity_of<std::int32_t>(op);
    case Scalar::uint32: return identity_of<std::uint32_t>(op);
    case Scalar::int64: return identity_of<std::int64_t>(op);
    case Scalar::uint64: return identity_of<std::uint64_t>(op);
    case Scalar::float32: return identity_of<float>(op);
    case Scalar::float64: return identity_of<double>(op);
    case Scalar::half:
    case Scalar::bfloat16:
      if (op == Operator::sum) return bytes_of(kNegativeZero);
      break;
    case Scalar::unknown: break;
  }
  return {};
}

}  // namespace

Reduction::Reduction(Operator op, Scalar scalar) {
  ReductionTable table{
      .name = std::string(name_of(scalar)) + ' ' + kOperatorNames.at(static_cast<std::size_t>(op)),
      .to_size = size_of(scalar),
      .from_size = size_of(scalar),
      .identity = identity_of(op, scalar),
      .built_in = op,
      .scalar = scalar};
  if (table.identity.empty()) runtime::refuse("there is no built-in reduction \"", table.name, '"');
  table_ = std::make_shared<const ReductionTable>(std::move(table));
}

Side Reduction::identity() const {
  if (!table_) runtime::refuse("the default reduction only stores, and has no identity");
  return constant_bytes(table_->identity, table_->scalar);
}

}  // namespace ferry
