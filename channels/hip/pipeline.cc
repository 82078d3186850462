#include "channels/hip/pipeline.h"

#include <algorithm>
#include <new>
#include <optional>

#include "channels/hip/driver_copy.h"
#include "channels/hip/task_launcher.h"
#include "channels/hip/tuning.h"
#include "ferry/channel/failure.h"
#include "ferry/detail/inline_vector.h"
#include "kernels/hip/kernels.h"

namespace ferry::hip {
namespace {

bool is_small_reduction(const Step& step, const Route& route) {
  return step.reduction && step.reduction->built_in && !route.leaves_device() &&
         step.bytes <= kChannelTuning.most_batched_reduction_bytes && !has_boxes(step) &&
         (std::holds_alternative<Pairs>(step.shape) ||
          std::holds_alternative<Transpose>(step.shape));
}

bool reduce_alike(const Step& a, const Step& b) {
  return a.reduction->built_in == b.reduction->built_in &&
         a.reduction->scalar == b.reduction->scalar && a.shared == b.shared &&
         a.repeats == b.repeats;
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
  try {
    retire_finished(finished);
  } catch (const std::bad_alloc&) {
    return finished.size() != before;
  }
  if (!can_start()) return finished.size() != before;
  start();
  return true;
}

void Pipeline::retire_finished(std::vector<Task*>& finished) {
  while (!flights_.empty()) {
    const Flight& flight = flights_.front();
    if (flight.lane != nullptr) {
      const Lane::State state = flight.lane->poll(flight.ticket);
      if (state == Lane::State::running) return;
      if (state == Lane::State::lost) fail_flights(flight.lane->loss());
    }
    retire(finished);
  }
}

bool Pipeline::can_start() const {
  return started_ < tasks_.size() && flights_.size() < kChannelTuning.flights && ring_.has_room();
}

bool Pipeline::add_flight() noexcept {
  try {
    flights_.push_back({.tasks = 1});
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void Pipeline::start() noexcept {
  std::optional<DeviceScope> scope;
  for (std::size_t i = 0; i < kChannelTuning.flights_per_call && can_start(); ++i) {
    if (!add_flight()) break;
    Flight& flight = flights_.back();
    try {
      if (!scope) {
        scope.emplace(workspace_.device.use());
        forget_error();
      }
      start_flight(flight);
    } catch (...) {
      flight.status = current_failure();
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
  workspace_.mappings.check_reduction(task);
  batch_.clear();
  const bool small = batch_.add(prepare(task, route), route);
  const bool ordered = (small && extend_batch(flight)) || task.ordered;
  Lane& lane = lane_for(route);
  if (ordered) follow_all(lane);
  flight.lane = &lane;
  flight.ticket = lane.begin();
  const bool reduces_little = is_small_reduction(*task.step, route);
  flight.small = small || reduces_little;
  if (flight.small) ++small_flights_;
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
  } else if (reduces_little) {
    launch_small_reductions(flight, route);
  } else {
    launch_alone(flight, prepare(task, route), route);
  }
}

bool Pipeline::extend_batch(Flight& flight) {
  bool ordered = false;
  for (std::size_t next = started_ + 1; next < tasks_.size() && !must_skip(next); ++next) {
    const Task& task = *tasks_[next];
    const Route route(workspace_.device, *task.step);
    const Task* prepared = nullptr;
    try {
      prepared = &prepare(task, route);
    } catch (const std::exception&) {
      break;  // It gets another try by itself, and takes no others with it.
    }
    if (!batch_.add(*prepared, route)) break;
    ordered = ordered || task.ordered;
    ++flight.tasks;
  }
  return ordered;
}

void Pipeline::launch_small_reductions(Flight& flight, const Route& route) {
  detail::InlineVector<const Task*, kChannelTuning.most_batched_reductions> tasks;
  tasks.push_back(tasks_[started_]);
  // A reduction into another process's memory may be refused, and must then fail by itself.
  const std::size_t most = workspace_.mappings.any() ? 1 : kChannelTuning.most_batched_reductions;
  while (tasks.size() < std::min(most, tasks_.size() - started_)) {
    const Task& next = *tasks_[started_ + tasks.size()];
    if (next.ordered || !is_small_reduction(*next.step, Route(workspace_.device, *next.step)) ||
        !reduce_alike(*next.step, *tasks[0]->step)) {
      break;
    }
    tasks.push_back(&next);
  }
  flight.tasks = tasks.size();
  TaskLauncher launcher(workspace_, *flight.lane, ring_, route, flight.tables);
  launch_reductions(launcher, tasks);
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
  const bool aliased = (route.touches(Place::pinned) && workspace_.aliases.load()) ||
                       (route.touches(Place::peer) && workspace_.mappings.any());
  return aliased ? aliases_.translate(device, workspace_.mappings, task) : task;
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
    for (std::size_t i = 0; i < flight.tasks; ++i) {
      tasks_[i]->status = {flight.status.code(), flight.status.message(), flight.lane != nullptr};
    }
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
    if (flight.status.ok()) table->arrived();
    if (table.use_count() == 1) workspace_.device.within([&] { table.reset(); });
  }
  flights_.pop_front();
}

}  // namespace ferry::hip
