#pragma once

#include <memory>
#include <span>
#include <vector>

#include "channels/file/open_file.h"
#include "kernels/host/mover.h"

namespace ferry::file {

/// What shuttles reuse from one share to the next.
struct Workshop {
  /// Two loops, with strides that are not negative in the file, and the addresses that they span.
  struct Piece {
    host::Plane plane;
    const std::byte* begin;
    std::int64_t span;
  };

  std::vector<Piece> pieces;
  std::vector<iovec> runs;
  std::vector<Range> marked_runs;
  std::vector<host::Strip> strips;
  std::vector<std::byte> window;
  std::vector<std::byte> marks;  ///< Not zero where the window was written.
  std::vector<std::byte> ones;
  host::LockStripes locks;
};

/// Moves blocks between host memory and files in as few calls as it can.
///
/// It sorts them by place. Long runs go straight to or from host memory. Short ones that lie close
/// together pass through a window: reading takes the gaps along, and writing leaves them out.
class Shuttle {
 public:
  /// The blocks are those of `step`, or with `company` also those of other steps that only store.
  Shuttle(const Step& step, bool company, Direction direction, const FarRegions<OpenFile>& files,
          Workshop& workshop);

  /// Of two blocks that write the same bytes, the later wins.
  void add(host::Block block);
  void add(host::Plane plane);
  /// Moves what was added. Throws `Error` on failure, as `add` may.
  void finish();

 private:
  using Piece = Workshop::Piece;

  std::int64_t in_file(const Axis& axis) const { return reads_ ? axis.from : axis.to; }
  void add_piece(const host::Plane& plane);
  void enter_file(const std::byte* address, std::span<const Piece> rest);
  void move_group(std::span<const Piece> group, std::int64_t span);
  void move_by_runs(const host::Plane& plane);
  void add_run(std::int64_t offset, const std::byte* bytes, std::int64_t size);
  void send_runs();
  void move_through_window(std::span<const Piece> group, std::int64_t span);
  /// `offset` is where the window starts in the file.
  void move_window(Direction direction, std::int64_t offset, std::int64_t span);
  void write_marked(std::span<const Piece> group, Range bytes);

  const Step& step_;
  /// Whether two blocks may write the same bytes.
  bool repeats_;
  Direction direction_;
  bool reads_;
  const FarRegions<OpenFile>& files_;
  Workshop& shop_;
  std::shared_ptr<OpenFile> file_;
  Range run_bytes_;  ///< What `Workshop::runs` stand for in the file.
};

}  // namespace ferry::file
