#include "channels/host/rally.h"

#include <algorithm>
#include <mutex>
#include <thread>

#include "ferry/channel/step_parts.h"
#include "kernels/host/sharing.h"

namespace ferry::host {

Rally::Rally(std::size_t places, Resources& resources)
    : places_(places), resources_(resources), seats_(std::make_unique<Seat[]>(places)) {}

std::optional<std::int64_t> Rally::lead(Task& task, std::size_t place, std::int64_t threads) {
  const std::unique_lock guard(leading_, std::try_to_lock);
  if (!guard) return {};
  Job job{.task = &task};
  if (is_plain(*task.step, threads)) {
    return lead_phase(job, Team::from(place, threads, places_), place);
  }
  try {
    job.work = divide(task, resources_, threads);
  } catch (const std::bad_alloc&) {
    return {};
  }
  std::int64_t taken_over = 0;
  do {
    const Team team = Team::from(place, std::min(threads, job.work->phase().lanes), places_);
    taken_over = std::max(taken_over, lead_phase(job, team, place));
  } while (job.next_phase());
  return taken_over;
}

std::int64_t Rally::lead_phase(Job& job, Team team, std::size_t place) {
  const Task& task = *job.task;
  std::array<std::byte*, kPlainSlots> bases{};
  if (!job.work) {
    for (const Nest& nest : nests_of(*task.step)) {
      bases[nest.from.slot] = task.bases[nest.from.slot];
      bases[nest.to.slot] = task.bases[nest.to.slot];
    }
  }
  // Taken ahead, since an atomic operation after the call would wait for the call's line.
  const std::uint64_t number = ++calls_;
  seats_[place].taken.store(number, std::memory_order_relaxed);

  // In one burst, since pollers take the line back as soon as they can.
  call_.number.store(0, std::memory_order_relaxed);
  call_.team.store(team, std::memory_order_release);
  call_.job = &job;
  call_.step = job.work ? nullptr : task.step;
  call_.bases = bases;
  call_.number.store(number, std::memory_order_release);
  run_part(job, job.work ? nullptr : &task, team, place);

  constexpr int kPollsBeforeYielding = 256;
  std::int64_t taken_over = 0;
  std::optional<Clock::time_point> held_until;
  for (int polls = 0;; ++polls) {
    // All at once, so that the lines' journeys overlap.
    bool done = true;
    for (std::uint32_t part = 0; part < team.size; ++part) {
      const std::size_t other = team.place_of(part);
      done &= other == place || seats_[other].done.load(std::memory_order_acquire) == number;
    }
    if (done) return taken_over;
    if (!held_until) held_until = Clock::now() + std::chrono::nanoseconds(kSharing.part_hold_ns);
    if (Clock::now() < *held_until) continue;
    for (std::uint32_t part = 0; part < team.size; ++part) {
      const std::size_t other = team.place_of(part);
      if (seats_[other].done.load() != number && try_part(number, team, other)) ++taken_over;
    }
    // A worker that has begun its part may be waiting for this very core.
    polls < kPollsBeforeYielding ? detail::relax() : std::this_thread::yield();
  }
}

bool Rally::assist(std::size_t place) {
  const std::uint64_t number = call_.number.load(std::memory_order_acquire);
  if (number <= seats_[place].taken.load(std::memory_order_relaxed)) return false;
  const Team team = call_.team.load(std::memory_order_acquire);
  return team.part_of(place) < team.size && call_.number.load() == number &&
         try_part(number, team, place);
}

bool Rally::try_part(std::uint64_t number, Team team, std::size_t place) {
  Seat& seat = seats_[place];
  std::uint64_t before = seat.taken.load(std::memory_order_relaxed);
  if (before >= number || !seat.taken.compare_exchange_strong(before, number)) return false;
  const Task plain{.step = call_.step, .bases = call_.bases.data()};
  run_part(*call_.job, plain.step != nullptr ? &plain : nullptr, team, place);
  seat.done.store(number, std::memory_order_release);
  return true;
}

void Rally::run_part(Job& job, const Task* plain, Team team, std::size_t place) {
  const std::int64_t part = team.part_of(place);
  const Portion portion{part, part + 1, team.size};
  if (plain != nullptr) {
    try {
      return run_plain(*plain, portion, resources_);
    } catch (...) {
      return job.fail();
    }
  }
  const Phase phase = job.work->phase();
  for (auto [lane, end] = portion.of(phase.lanes); lane < end; ++lane) {
    for (std::int64_t round = 0; round < phase.rounds; ++round) job.run(lane, round);
  }
}

}  // namespace ferry::host
