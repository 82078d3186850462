#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "channels/host/backlog.h"
#include "channels/host/board.h"
#include "channels/host/flood.h"
#include "channels/host/pace.h"
#include "channels/host/rally.h"
#include "ferry/channel/workers.h"

namespace ferry::host {

/// Decides which threads run a task, and runs it. Its calls are those of `Channel` and `Teamwork`.
class Dispatcher {
 public:
  explicit Dispatcher(std::int64_t places)
      : places_(places),
        floods_(places >= kSharing.least_flood_workers ? places : 0),
        rally_(places, resources_),
        board_(places) {}

  void meet(Workers& workers) { workers_ = &workers; }
  bool assist(std::size_t place) { return rally_.assist(place); }

  bool run_at_once(Task& task);
  std::size_t room(bool urgent) const;
  void accept(std::span<Task* const> batch, bool urgent);
  Activity progress(std::vector<Task*>& finished);

  /// How many threads a step of this effort is worth when they have nothing else to do.
  std::int64_t threads_for(double effort) const;

 private:
  /// Runs a task that is too small to share, unless it is part of a flood.
  bool run_small(Task& task);
  void run_here(Task& task);
  /// How many threads to cut an accepted step for.
  std::int64_t threads_to_queue(const Step& step, double effort, bool is_alone) const;
  Activity run_and_close(const Board::Share& share, std::size_t place,
                         std::vector<Task*>& finished);
  void linger(const Board::Share& share);
  Activity start_next(std::size_t place, std::vector<Task*>& finished);

  std::int64_t places_;
  Workers* workers_ = nullptr;
  std::vector<Flood> floods_;  ///< By place.
  Resources resources_;
  Rally rally_;
  Board board_;
  Backlog backlog_;
  /// A task of a few hundred KiB is quickest inside its submit while its data is cached, but cold
  /// ones would hold their submitter up. Only the clock can tell them apart.
  alignas(kLine) Pace at_once_;
  /// Workers that are awake may yet be kept from their cores.
  Pace with_help_;
  Demand demand_;
  Trials trials_;
};

}  // namespace ferry::host
