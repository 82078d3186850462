// Transfers whose offsets, indices or counts do not fit in 32 bits.

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "ferry/ferry.h"

namespace ferry::model {

/// Bytes that take up memory only where they are touched, if their memory allows that.
struct Expanse {
  static constexpr std::int64_t kSize = (std::int64_t{1} << 32) + (1 << 28);

  Buffer buffer{};
  /// These do not go through a transfer.
  std::function<void(std::int64_t offset, std::span<const std::byte> bytes)> write{};
  std::function<void(std::int64_t offset, std::span<std::byte> bytes)> read{};
};

Expanse host_expanse();
Expanse device_expanse(Engine& engine, Memory memory);

/// Moves a few small blocks that lie more than 2^32 bytes apart on one side or both. These give
/// what was wrong, if anything.
std::string run_wide_case(Engine& engine, const Expanse& from, const Expanse& to,
                          std::uint64_t seed);

/// Writes more than 2^32 elements of `to`: by a fill, a copy, a transpose or a reduction, in turn.
std::string run_vast_case(Engine& engine, const Expanse& from, const Expanse& to,
                          std::uint64_t seed);

}  // namespace ferry::model
