#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/host/lookahead.h"

namespace ferry::host {

/// Where a run lies in a stage and in the destination.
struct Run {
  std::int64_t from;
  std::int64_t to;
  std::int64_t width;  ///< Of each of its items.

  friend Run operator+(const Run& a, const Run& b) {
    return {a.from + b.from, a.to + b.to, a.width};
  }
  friend Run operator*(const Run& a, std::int64_t times) {
    return {a.from * times, a.to * times, a.width};
  }
};

/// Memory in which a kernel's bytes wait, in the first-level cache. A line on each side may be
/// read.
class Stage {
 public:
  static constexpr std::int64_t kBytes = 40 << 10;

  std::byte* data() { return bytes_.data() + kLine; }

 private:
  alignas(kLine) std::array<std::byte, kBytes + 2 * kLine> bytes_;
};

/// Streams one stage out while the other is filled. The unfinished last line of each run is held
/// back in a *seam* for the run that goes on from there in a later stage, so lines leave whole at
/// any alignment. Its data is public because its loop is compiled for each target.
struct Belt {
  static constexpr std::int64_t kMaxRuns = 256;
  static constexpr std::int64_t kMaxSeams = 512;

  Belt() noexcept {}  // NOLINT(modernize-use-equals-default): could zero the stages
  Belt(const Belt&) = delete;
  Belt& operator=(const Belt&) = delete;
  /// Writes all that is left.
  ~Belt();

  /// The stage to fill.
  std::byte* stage() { return stages[filling].data(); }
  /// Starts to stream out `count` items of each run, and offers the other stage. The list must last
  /// until the next `send` or `finish`. The runs have the seams from number `seam` on, and
  /// `resumed` hints that the runs go on from where they ended.
  void send(std::byte* destination, std::span<const Run> list, std::int64_t count, std::size_t seam,
            bool resumed);
  void finish();

  std::array<Stage, 2> stages;
  std::size_t filling = 0;

  std::byte* base = nullptr;
  std::span<const Run> runs{};
  std::int64_t items = 0;
  std::size_t first_seam = 0;
  std::size_t next = 0;
  /// The whole lines that are left of the run under way.
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t lines = 0;

  /// For each of the first `seams`: its run's end if that is within a line, and that line.
  std::size_t seams = 0;
  std::array<std::byte*, kMaxSeams> ends;
  alignas(kLine) std::array<std::array<std::byte, kLine>, kMaxSeams> held;
};

/// Keeps memory busy while a kernel works in the first-level cache: it prefetches what the kernel
/// will need later, and runs a belt. Done in turns, each would wait for the other.
class Conveyor {
 public:
  /// What a kernel makes between turns of the conveyor.
  static constexpr std::int64_t kTurnBytes = 16 * kLine;

  /// `belt` may be null.
  explicit Conveyor(Belt* belt) : belt_(belt), due_(belt != nullptr ? kTurnBytes : INT64_MAX) {}

  /// Finishes the current lookaheads, and spreads these over the making of `bytes`.
  void look_ahead(const Lookahead& source, const Lookahead& destination, std::int64_t bytes);

  /// Whether turns have nothing to do.
  bool is_idle() const { return due_ > kTurnBytes; }
  /// For a kernel that takes no turns.
  void finish_lookahead();

  /// Called by a kernel as it makes bytes, about `kTurnBytes` at a time at most.
  void note(std::int64_t bytes) {
    due_ -= bytes;
    if (due_ <= 0) [[unlikely]] {
      turn();
    }
  }

 private:
  void turn();

  Belt* belt_;
  std::int64_t due_;  ///< Bytes until the next turn.
  std::array<Lookahead, 2> aheads_{};
  std::array<std::int64_t, 2> paces_{};  ///< Lines in each turn.
};

}  // namespace ferry::host
