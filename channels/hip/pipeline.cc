#include "channels/hip/pipeline.h"

#include <algorithm>
#include <new>
#include <optional>

#include "channels/hip/driver_copy.h"
#include "channels/hip/task_launcher.h"
#include "channels/hip/tuning.h"

namespace ferry::hip {
namespace {

/// The status for the exception that is being handled.
Status current_failure(bool began_to_write) {
  try {
    throw;
  } catch (const Error& error) {
    return {error.code(), error.what(), began_to_write};
  } catch (const std::bad_alloc&) {
    return {Code::out_of_memory, "no host memory is left for a kernel's tables", began_to_write};
  } catch (const std::exception& error) {
    return {Code::device_error, error.what(), began_to_write};
  }
}

}  // namespace

std::size_t Pipeline::room() const {
  const bool busy = started_ < tasks_.size() || flights_.size() >= kChannelTuning.flights ||
                    small_flights_ >= kChannelTuning.small_flights;
  return busy ? 0 : kChannelTuning.tasks_wanted;
}

void Pipeline::accept(std::span<Task* const> tasks) {
  tasks_.insert(tasks_.end(), tasks.begin(), tasks.end());
  if (can_start()) start();
}

bool Pipeline::progress(std::vector<Task*>& finished) {
  const std::size_t before = finished.size();
  while (!flights_.empty()) {
    Flight& flight = flights_.front();
    if (flight.lane != nullptr) {
      const Lane::State state = flight.lane->poll(flight.ticket);
      if (state == Lane::State::running) break;
      if (state == Lane::State::lost) fail_flights(flight.lane->loss());
    }
    retire(finished);
  }
  if (!can_start()) return finished.size() != before;
  start();
  return true;
}

bool Pipeline::can_start() const {
  return started_ < tasks_.size() && flights_.size() < kChannelTuning.flights && ring_.has_room();
}

void Pipeline::start() noexcept {
  std::optional<DeviceScope> scope;
  for (std::size_t i = 0; i < kChannelTuning.flights_per_call && can_start(); ++i) {
    Flight& flight = flights_.emplace_back();
    flight.tasks = 1;
    try {
      if (!scope) {
        scope.emplace(workspace_.device.use());
        forget_error();
      }
      start_flight(flight);
    } catch (const std::exception&) {
      flight.status = current_failure(flight.lane != nullptr);
      ++failed_flights_;
    }
    flight.ring_mark = ring_.mark();
    started_ += flight.tasks;
    if (unmarked_microseconds_ >= kChannelTuning.microseconds_per_signal) mark_lanes();
  }
  if (scope) mark_lanes();
}

void Pipeline::start_flight(Flight& flight) {
  const Task& task = *tasks_[started_];
  if (must_skip(started_)) {
    throw Error(Code::cancelled, "not run, because earlier work on the device failed");
  }
  const Route route(workspace_.device, *task.step);
  batch_.clear();
  const bool small = batch_.add(prepare(task, route), route);
  const bool ordered = (small && extend_batch(flight)) || task.ordered;
  Lane& lane = lane_for(route);
  if (ordered) follow_all(lane);
  flight.lane = &lane;
  flight.ticket = lane.begin();
  flight.small = small;
  if (small) ++small_flights_;
  unmarked_microseconds_ += static_cast<double>(task.step->bytes) /
                            (route.leaves_device() ? kChannelTuning.link_bytes_per_microsecond
                                                   : kChannelTuning.device_bytes_per_microsecond);

  const bool alone = flight.tasks == 1;
  // A copy engine finishes one copy before it starts another, so urgent ones go by kernel.
  if (alone && !urgent_ && suits_driver(workspace_.device, *task.step, route) &&
      copy_by_driver(lane.stream(), task, route)) {
    workspace_.count_command();
  } else if (small && (!alone || batch_.slices() <= kChannelTuning.most_lone_slices)) {
    batch_.launch(lane);
    workspace_.count_command();
  } else {
    launch_alone(flight, prepare(task, route), route);
  }
}

bool Pipeline::extend_batch(Flight& flight) {
  bool ordered = false;
  for (std::size_t next = started_ + 1; next < tasks_.size() && !must_skip(next); ++next) {
    const Task& task = *tasks_[next];
    const Route route(workspace_.device, *task.step);
    if (!batch_.add(prepare(task, route), route)) break;
    ordered = ordered || task.ordered;
    ++flight.tasks;
  }
  return ordered;
}

void Pipeline::launch_alone(Flight& flight, const Task& task, const Route& route) {
  Lane& lane = *flight.lane;
  TaskLauncher launcher(workspace_, lane, ring_, route, flight.tables);
  launcher.launch(task);
  if (launcher.counts_bad_points()) {
    lane.mark_with_bad_points();
    flight.counts_bad_points = true;
  }
}

const Task& Pipeline::prepare(const Task& task, const Route& route) {
  Device& device = workspace_.device;
  if (route.touches(Place::peer)) {
    for_each_memory(*task.step, [&](Memory memory) {
      if (device.place_of(memory) == Place::peer) device.enable_peer(memory);
    });
  }
  const bool aliased = route.touches(Place::pinned) && workspace_.aliases.load();
  return aliased ? aliases_.translate(device, task) : task;
}

Lane& Pipeline::lane_for(const Route& route) {
  const Direction direction = route.to() != Place::here ? Direction::outward
                              : route.leaves_device()   ? Direction::inward
                                                        : Direction::within;
  std::unique_ptr<Lane>& lane = lanes_[static_cast<std::size_t>(direction)];
  if (!lane) lane = std::make_unique<Lane>(workspace_.device, urgent_);
  return *lane;
}

void Pipeline::follow_all(Lane& lane) {
  for (const std::unique_ptr<Lane>& other : lanes_) {
    if (other) lane.wait_for(*other);
  }
}

bool Pipeline::must_skip(std::size_t position) const {
  return tasks_[position]->ordered && (failed_flights_ != 0 || position < doomed_);
}

void Pipeline::mark_lanes() {
  for (const std::unique_ptr<Lane>& lane : lanes_) {
    if (lane) lane->mark();
  }
  unmarked_microseconds_ = 0;
}

void Pipeline::fail_flights(const Status& status) {
  for (Flight& flight : flights_) {
    if (!flight.status.ok()) continue;
    flight.status = status;
    ++failed_flights_;
  }
}

void Pipeline::retire(std::vector<Task*>& finished) {
  Flight& flight = flights_.front();
  const auto end = tasks_.begin() + static_cast<std::ptrdiff_t>(flight.tasks);
  if (!flight.status.ok()) {
    for (auto task = tasks_.begin(); task != end; ++task) (*task)->status = flight.status;
    --failed_flights_;
    doomed_ = tasks_.size();
  } else if (flight.counts_bad_points) {
    tasks_.front()->bad = flight.lane->bad_points(flight.ticket);
  }
  finished.insert(finished.end(), tasks_.begin(), end);
  tasks_.erase(tasks_.begin(), end);
  started_ -= flight.tasks;
  doomed_ -= std::min(doomed_, flight.tasks);
  if (flight.small) --small_flights_;
  ring_.give_back(flight.ring_mark);
  // A table that the cache has dropped is freed by its last user.
  for (; !flight.tables.empty(); flight.tables.pop_back()) {
    std::shared_ptr<Table>& table = flight.tables.back();
    if (table.use_count() == 1) workspace_.device.release([&] { table.reset(); });
  }
  flights_.pop_front();
}

}  // namespace ferry::hip
