#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/host/lookahead.h"
#include "kernels/host/seam.h"

namespace ferry::host {

/// Columns of equal length in a stage. Column `c` belongs at `to + offsets[c]`.
struct StagedColumns {
  std::byte* to = nullptr;
  const std::int64_t* offsets = nullptr;
  std::byte* stage = nullptr;  ///< Where column `begin` lies. The line before it is free.
  std::int64_t pitch = 0;
  std::int64_t bytes = 0;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// Each group of this many columns is one run, in the stage and in the destination. With 1, a
  /// free line lies before every column.
  std::int64_t joined = 1;
};

/// What a conveyor has left to do. Plain data, since its loop is compiled for each target.
struct Traffic {
  Lookahead ahead{};
  StagedColumns columns{};
  std::int64_t left_in_group = 0;
  Seam* seam = nullptr;
  bool has_headroom = false;
  /// The lines of the run that is under way.
  std::byte* to = nullptr;
  std::byte* to_end = nullptr;
  const std::byte* from = nullptr;
};

/// Keeps memory busy while a kernel works in the first-level cache. As the kernel fills one stage,
/// the conveyor streams out the other and prefetches what the kernel will read later. Done in
/// turns, each would wait for the other. Every run has a seam, so lines leave whole at any
/// alignment.
class Conveyor {
 public:
  static constexpr std::int64_t kStageBytes = 24 << 10;
  /// What a kernel makes between turns of the conveyor.
  static constexpr std::int64_t kTurnBytes = 16 * kLine;

  Conveyor() noexcept {}  // NOLINT(modernize-use-equals-default): could zero the stages
  Conveyor(const Conveyor&) = delete;
  Conveyor& operator=(const Conveyor&) = delete;
  /// Writes all that is left.
  ~Conveyor();

  /// Makes ready to `send` runs with numbers below `count`.
  void open_runs(std::int64_t count) { seams_.resize(count); }
  /// Finishes the current lookahead, and starts one that fetches `pace` lines in each turn.
  void look_ahead(Lookahead ahead, std::int64_t pace);

  /// The stage to fill.
  std::byte* stage() { return stages_[current_].data() + kLine; }
  /// Starts to stream the stage out, as run number `run` and those after it, and offers the other.
  /// `resumed` is a hint that the runs go on from where they last ended.
  void send(const StagedColumns& columns, std::int64_t run, bool resumed);

  /// Called by a kernel as it makes bytes, at most `kTurnBytes` at a time.
  void note(std::int64_t bytes) {
    due_ -= bytes;
    if (due_ <= 0) turn();
  }

 private:
  void turn();
  void finish_stage();

  alignas(kLine) std::array<std::array<std::byte, kLine + kStageBytes>, 2> stages_;
  std::size_t current_ = 0;
  /// Bytes until the next turn. Until there is traffic, it never comes.
  std::int64_t due_ = INT64_MAX;
  std::int64_t pace_ = 0;
  Traffic traffic_;
  std::vector<Seam> seams_;
};

}  // namespace ferry::host
