#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "channels/hip/aliases.h"
#include "channels/hip/batch.h"
#include "channels/hip/lane.h"
#include "channels/hip/ring.h"
#include "channels/hip/route.h"
#include "channels/hip/workspace.h"
#include "ferry/channel/channel.h"

namespace ferry::hip {

/// Runs the tasks of one urgency, and reports them in the order given. Work within the device, into
/// it and out of it goes by three lanes, which overlap unless a task is ordered.
class Pipeline {
 public:
  Pipeline(Workspace& workspace, bool urgent) : workspace_(workspace), urgent_(urgent) {}

  std::size_t room() const;
  void accept(std::span<Task* const> tasks);
  /// Appends finished tasks and starts waiting ones. Says whether it did either.
  bool progress(std::vector<Task*>& finished);
  bool empty() const { return tasks_.empty(); }

 private:
  enum class Direction : std::uint8_t { within, inward, outward };
  static constexpr std::size_t kDirections = 3;

  /// Consecutive tasks that were put on one lane together, and end together.
  struct Flight {
    std::size_t tasks = 0;
    Lane* lane = nullptr;  ///< Null if nothing was enqueued.
    Ticket ticket = 0;
    Status status{};
    bool small = false;  ///< Whether its tasks are of the kind that can share a launch.
    bool counts_bad_points = false;
    std::uint64_t ring_mark = 0;
    std::vector<std::shared_ptr<Table>> tables{};
  };

  /// May throw `std::bad_alloc`, and can then be called again.
  void retire_finished(std::vector<Task*>& finished);
  bool can_start() const;
  void start() noexcept;
  /// Says whether there was memory for one. If not, its task waits for the next call.
  bool add_flight() noexcept;
  void start_flight(Flight& flight);
  /// Adds the following tasks for as long as they fit, and says whether any of them is ordered.
  bool extend_batch(Flight& flight);
  /// Adds the following small reductions that are like the flight's, and launches them all.
  void launch_small_reductions(Flight& flight, const Route& route);
  void launch_alone(Flight& flight, const Task& task, const Route& route);
  /// Makes a task's memory reachable, and gives the task with the addresses that kernels need.
  const Task& prepare(const Task& task, const Route& route);
  Lane& lane_for(const Route& route);
  void follow_all(Lane& lane);
  bool must_skip(std::size_t position) const;
  void mark_lanes();
  void fail_flights(const Status& status);
  void retire(std::vector<Task*>& finished);

  Workspace& workspace_;
  bool urgent_;
  Ring ring_;
  Batch batch_{ring_};
  Aliases aliases_;

  /// Those in flight, then those that wait to be started.
  std::deque<Task*> tasks_;
  std::size_t started_ = 0;
  std::deque<Flight> flights_;
  std::size_t small_flights_ = 0;
  std::size_t failed_flights_ = 0;
  /// How many of `tasks_` were accepted before the last failure was reported.
  std::size_t doomed_ = 0;
  double unmarked_microseconds_ = 0;
  std::array<std::unique_ptr<Lane>, kDirections> lanes_;  // Last, so that they drain first.
};

}  // namespace ferry::hip
