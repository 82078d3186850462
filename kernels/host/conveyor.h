#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "kernels/host/lookahead.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Where a run lies in a stage and in the destination.
struct Run {
  std::int64_t from;
  std::int64_t to;
  std::int64_t width;  ///< Of each of its items.
};

/// Memory in which a kernel's bytes wait, in the first-level cache. A line on each side may be
/// read.
class Stage {
 public:
  static constexpr std::int64_t kBytes = 40 << 10;

  /// A masked store is very slow if it reaches a page that has never been touched.
  Stage() noexcept {
    for (std::size_t at = 0; at < bytes_.size(); at += 4096) bytes_[at] = {};
    bytes_.back() = {};
  }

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
  /// Writes what the seams hold. It does not `finish`: after an exception the list may be gone.
  ~Belt();

  /// The stage to fill.
  std::byte* stage() { return stages[filling].data(); }
  /// Starts to stream out `count` items of each run, and offers the other stage. The list must last
  /// until the next `send` or `finish`. The runs have the seams from number `seam` on. Partial
  /// lines take ordinary stores, which hold up the stream unless the caller has prefetched them.
  void send(std::byte* destination, std::span<const Run> list, std::int64_t count,
            std::size_t seam);
  /// The same for a list whose items all have one width, which is quicker if the runs are short.
  /// If there is no `seam`, they must all be whole lines.
  void send_even(std::byte* destination, std::span<const Run> list, std::int64_t count,
                 std::optional<std::size_t> seam);
  void finish();

  std::array<Stage, 2> stages;
  std::size_t filling = 0;

  std::byte* base = nullptr;
  std::span<const Run> runs{};
  std::int64_t items = 0;
  std::size_t first_seam = 0;
  std::size_t next = 0;
  /// If all the runs are alike, short and a multiple of a line: how many lines. Otherwise 0.
  std::int64_t even_lines = 0;
  /// Whether they also start lines, and so need no seams.
  bool is_aligned = false;
  /// The whole lines that are left of the run under way.
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t lines = 0;

  /// For each of the first `seams`: its run's end or null, and the line in which that lies.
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

  /// What its loop, which is compiled for each target, works on.
  struct State {
    Belt* belt;
    std::int64_t due;  ///< Bytes until the next turn.
    /// What is left of the list under way, and the lists after it.
    Lookahead ahead{};
    bool is_one_run = false;
    std::span<const Lookahead> later{};
    std::size_t pace = 0;  ///< Lines in each turn.
  };
  using Turn = void (*)(State&);

  /// `belt` may be null.
  explicit Conveyor(Belt* belt);

  /// Spreads these over the making of `bytes`. They must last until then.
  void look_ahead(std::span<const Lookahead> aheads, std::int64_t bytes);

  /// Whether turns have nothing to do.
  bool is_idle() const { return state_.due > kTurnBytes; }
  /// Prefetches all that is left.
  void finish_lookahead();

  /// Called by a kernel as it makes bytes, about `kTurnBytes` at a time at most.
  void note(std::int64_t bytes) {
    state_.due -= bytes;
    if (state_.due <= 0) [[unlikely]] {
      turn_(state_);
    }
  }

 private:
  State state_;
  Turn turn_ = nullptr;
};

}  // namespace ferry::host
