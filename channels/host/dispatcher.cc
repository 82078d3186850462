#include "channels/host/dispatcher.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "kernels/host/copy.h"
#include "kernels/host/effort.h"

namespace ferry::host {

std::int64_t Dispatcher::threads_for(double effort) const {
  const double threads =
      std::floor(std::min(effort / kSharing.least_part, static_cast<double>(places_)));
  const bool pays = threads >= 2 && effort - effort / threads >= kSharing.least_saving;
  return pays ? static_cast<std::int64_t>(threads) : 1;
}

bool Dispatcher::run_at_once(Task& task) {
  if (task.insists) {
    run_here(task);
    return true;
  }
  const Step& step = *task.step;
  // A part of a transfer large enough to be streamed gains nothing by running here.
  if (is_past_caches(step)) return false;
  const bool is_small = step.bytes <= kSharing.always_at_once_bytes;
  if (is_small && single_run(step) != nullptr) return run_small(task);
  const double nanoseconds = effort(step);
  const bool fits_alone = nanoseconds <= kSharing.at_once;
  const std::int64_t fewest =
      fits_alone ? 1
                 : std::max(std::llround(std::ceil(nanoseconds / kSharing.at_once_with_help)), 2LL);
  const std::int64_t wanted =
      quickest_threads(step, nanoseconds, {fewest, most_threads(step, threads_for(nanoseconds))});
  if (wanted == 1 && is_small) return fits_alone && run_small(task);
  if (wanted < fewest || !(is_small || at_once_.admits())) return false;

  Trial* const trial = fits_alone && wanted > 1 ? &trials_.of(nanoseconds) : nullptr;
  const Clock::time_point start = Clock::now();
  const std::size_t place = workers_->place();
  std::int64_t threads = 1;
  if (wanted > 1 && (trial == nullptr || !trial->goes_alone()) && board_.is_clear() &&
      backlog_.empty() && with_help_.admits()) {
    threads += static_cast<std::int64_t>(workers_->awake_after(place, wanted - 1));
    if (threads < wanted && demand_.note(place, start)) workers_->call(wanted - 1);
  }
  if (threads < fewest) return false;
  const std::optional<std::int64_t> taken_over =
      threads > 1 ? rally_.lead(task, place, threads) : std::nullopt;
  Help help = Help::none;
  if (taken_over) {
    with_help_.note(2 * *taken_over >= threads);
    help = threads - *taken_over == wanted ? Help::whole : Help::partial;
  } else {
    if (!fits_alone) return false;
    run_here(task);
  }
  const Clock::duration time = Clock::now() - start;
  if (trial != nullptr) trial->note(help, time);
  at_once_.note(time >= std::chrono::nanoseconds(kSharing.cold_ns));
  return true;
}

bool Dispatcher::run_small(Task& task) {
  constexpr std::int64_t kLeastDivertedBytes = 1024;
  Flood* const flood = floods_.empty() || task.step->bytes < kLeastDivertedBytes
                           ? nullptr
                           : &floods_[workers_->place()];
  if (flood != nullptr && flood->diverts() && flood->keeps_diverting(Clock::now())) return false;
  const bool is_timed = flood != nullptr && flood->samples();
  const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
  run_here(task);
  if (is_timed) flood->note(start, Clock::now());
  return true;
}

void Dispatcher::run_here(Task& task) {
  if (const Nest* const run = single_run(*task.step);
      run != nullptr && !is_past_caches(*task.step)) {
    return copy_run(task.address(run->to), task.address(run->from), run->element);
  }
  try {
    run_whole(task, resources_);
  } catch (...) {
    task.status = failure_of_share();
  }
}

/// What it holds can no longer be cancelled or reordered, so it holds just enough to stay busy.
std::size_t Dispatcher::room(bool urgent) const {
  const std::int64_t room = 2 * places_ - backlog_.shares(urgent);
  return std::max<std::int64_t>(room - board_.untaken(urgent, room), 0);
}

std::int64_t Dispatcher::threads_to_queue(const Step& step, double effort, bool is_alone) const {
  const bool help_is_sure =
      !workers_->are_lent() &&
      (effort >= kSharing.outlasts_waking || workers_->awake_after(workers_->place(), 1) != 0);
  if (help_is_sure && is_alone) return threads_for(effort);
  // Fewer and larger shares cost less, and one thread must not be left to do a scatter's sorting.
  const std::int64_t most = help_is_sure || most_threads(step, places_) > 1
                                ? places_
                                : std::min(places_, kSharing.least_binning_threads - 1);
  return std::llround(std::clamp(effort / kSharing.least_queued_part, 1.0, double(most)));
}

void Dispatcher::accept(std::span<Task* const> batch, bool urgent) {
  const bool is_alone = batch.size() == 1 && board_.is_clear() && backlog_.empty();
  detail::InlineVector<Backlog::Entry, 32> entries;
  for (Task* const task : batch) {
    const double nanoseconds = effort(*task->step);
    const std::int64_t threads = threads_to_queue(*task->step, nanoseconds, is_alone);
    entries.push_back({.task = task, .effort = nanoseconds});
    if (threads == 1 && nanoseconds <= 2 * kSharing.least_queued_part) continue;
    Job& job = *(entries.back().job = std::make_unique<Job>());
    job.task = task;
    job.work = divide(*task, resources_, threads);
    job.urgent = urgent;
  }
  if (entries.size() == 1 && entries[0].job && backlog_.shares(urgent) == 0) {
    if (Board::Slot* const slot = board_.reserve(urgent)) {
      board_.open(*slot, *entries[0].job.release(), workers_->place());
      return;
    }
  }
  backlog_.add(entries, urgent);
}

Activity Dispatcher::progress(std::vector<Task*>& finished) {
  if (!board_.has_offers() && backlog_.empty()) return Activity::idle;
  const std::size_t place = workers_->place();
  Board::Claim claim = board_.claim(place, backlog_.shares(true) != 0);
  if (claim.share) return run_and_close(*claim.share, place, finished);
  if (!backlog_.empty()) return start_next(place, finished);
  return claim.worth_waiting ? Activity::waiting : Activity::idle;
}

Activity Dispatcher::start_next(std::size_t place, std::vector<Task*>& finished) {
  Backlog::Next next = backlog_.take(board_);
  if (next.job) {
    const Board::Offer offer = board_.open(*next.slot, *next.job.release(), place);
    const std::optional<Board::Share> share = board_.claim(offer, place).share;
    return share ? run_and_close(*share, place, finished) : Activity::spare;
  }
  if (next.whole.empty()) return Activity::waiting;
  for (Task* const task : next.whole) {
    run_here(*task);
    finished.push_back(task);
  }
  return backlog_.empty() ? Activity::worked : Activity::spare;
}

Activity Dispatcher::run_and_close(const Board::Share& share, std::size_t place,
                                   std::vector<Task*>& finished) {
  const Board::Offer& offer = share.offer;
  // All that completes a task is in its submitter's cache, so that thread tries to be the last.
  const bool watches =
      offer.team.size > 1 && share.ends_part && offer.job->submitter == std::this_thread::get_id();
  if (watches) Board::watch(offer);
  offer.job->run(share.lane, share.round);
  board_.note_done(share, place);
  if (watches) {
    linger(share);
    Board::stop_watching(offer);
  }
  if (board_.close(offer)) {
    std::unique_ptr<Job> job(offer.job);
    if (job->next_phase()) {
      board_.open(*offer.slot, *job.release(), offer.team.first);
      return Activity::spare;
    }
    board_.release(*offer.slot);
    finished.push_back(job->task);
  } else if (board_.has_spare(share)) {
    return Activity::spare;
  }
  return backlog_.empty() && !board_.has_offers(offer.slot) ? Activity::worked : Activity::spare;
}

void Dispatcher::linger(const Board::Share& share) {
  const Clock::time_point until = Clock::now() + std::chrono::nanoseconds(kSharing.linger_ns);
  while (!board_.is_done(share.offer) && !board_.has_offers(share.offer.slot) && backlog_.empty()) {
    const Clock::time_point now = Clock::now();
    if (now >= until || (now >= share.offer.held_until && board_.has_spare(share))) return;
    detail::relax();
  }
}

}  // namespace ferry::host
