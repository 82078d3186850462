#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/host/shapes.h"

namespace ferry::host {

/// A value repeated far enough that a short run can be read at any phase.
class Pattern {
 public:
  /// Longer values are simply copied, one by one.
  static constexpr std::int64_t kMaxPeriod = 1024;

  /// How much can be read at any phase.
  static constexpr std::int64_t kReach = 8 * kLine;

  /// Does nothing if it already holds this value, which must not have changed since.
  void assign(const std::byte* value, std::int64_t period);

  std::int64_t period() const { return period_; }
  const std::byte* at(std::int64_t phase) const { return bytes_.data() + phase; }
  /// The phase `kReach` bytes on.
  std::int64_t next(std::int64_t phase) const {
    return phase + step_ >= period_ ? phase + step_ - period_ : phase + step_;
  }

 private:
  alignas(kLine) std::array<std::byte, kMaxPeriod + kReach> bytes_;
  const std::byte* value_ = nullptr;
  std::int64_t period_ = 0;
  std::int64_t step_ = 0;
};

/// Fills `rows.extent` runs of `bytes` bytes, past the caches if `stream` is set.
void fill_rows(std::byte* to, std::int64_t bytes, Axis rows, const Pattern& pattern, bool stream);
/// For strips that are contiguous in the destination.
void fill_strips(const Strips& strips, const Pattern& pattern, bool stream);

}  // namespace ferry::host
