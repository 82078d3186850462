#pragma once

#include <list>
#include <optional>
#include <vector>

#include "channels/fabric/client/approach.h"
#include "channels/fabric/client/piece.h"
#include "ferry/channel/step_parts.h"
#include "kernels/host/addresses.h"

namespace ferry::fabric {

/// What the cutters of an engine share.
struct Workbench {
  Surroundings surroundings;
  const FarRegions<Import>& regions;
  /// The addresses of a tile's points on each side.
  std::vector<std::byte*> near{};
  std::vector<std::byte*> far{};
};

/// Cuts a task into pieces, a tile at a time. A tile takes its loops whole, from the fastest on the
/// local side outwards, until one no longer fits. So where that side is dense, a tile is one run.
class Cutter {
 public:
  Cutter(Task& task, Workbench& bench);

  bool done() const { return nest_ == nests_.size(); }
  /// Whether each tile must be finished before the next starts.
  bool in_order() const { return crossing_.last_wins(); }
  /// Where cutting is costly, or depends on it: a region that the next tile may well go to.
  std::shared_ptr<Import> likely_region() const;
  /// Appends the next tile's pieces. Throws `Error` for an address that is in no region.
  void cut(std::list<Piece>& pieces);

 private:
  struct Cut : Loop {
    std::int64_t tile = 1;
    std::int64_t at = 0;
    bool over_points = false;
  };
  /// One point of the tile at hand.
  struct Tile {
    Recipe recipe{};
    Range points{};
    Loop shift{};  ///< From the nest's corner.
    std::int64_t bytes = 0;
  };

  bool goes_by_runs(const Nest& nest) const;
  void begin_nest();
  std::int64_t most_points() const;
  Tile next_tile();
  const std::shared_ptr<Import>& region_at(const std::byte* address);

  void cut_direct(const Tile& tile, std::list<Piece>& pieces);
  void cut_indirect(const Tile& tile, std::list<Piece>& pieces);
  void sort_out(const Tile& tile, std::list<Piece>& pieces);
  /// A piece for `count` points, the first of which has these addresses.
  Piece piece_of(const Tile& tile, std::int64_t count, std::byte* near, const std::byte* far);
  static void index(Piece& piece, std::span<std::byte* const> far);

  Task& task_;
  Workbench& bench_;
  Crossing crossing_;
  std::span<const Nest> nests_;
  std::size_t nest_ = 0;
  /// The first goes over the bytes of an element.
  detail::InlineVector<Cut, 4> cuts_;
  bool whole_ = true;
  std::unique_ptr<host::PointLocator> locator_;
  std::shared_ptr<Import> region_;
};

}  // namespace ferry::fabric
