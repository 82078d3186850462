#include "runtime/scheduler/job.h"

#include <algorithm>
#include <mutex>

#include "runtime/scheduler/voyage.h"

namespace ferry::runtime {
namespace {

constexpr std::int64_t kMostPressingBytes = std::int64_t{32} << 10;

constexpr std::string_view kPrecondition = "a precondition failed: ";
constexpr std::string_view kUnspecified = "; the destination's bytes are unspecified";

/// Names the first cause, and does not grow along a chain.
Status dependant_of(const Status& failure) noexcept {
  return worded(failure.code(), false, [&] {
    std::string message = failure.message();
    if (message.ends_with(kUnspecified)) message.resize(message.size() - kUnspecified.size());
    if (!message.starts_with(kPrecondition)) message.insert(0, kPrecondition);
    return message;
  });
}

}  // namespace

Status after_writing(const Status& failure) noexcept {
  return worded(failure.code(), true,
                [&] { return failure.message() + std::string(kUnspecified); });
}

Status cancellation(bool begun) noexcept {
  Status status = worded(Code::cancelled, false,
                         [] { return "the transfer was cancelled, or its engine shut down"; });
  return begun ? after_writing(status) : std::move(status);
}

Status failure_of(Work& work) noexcept {
  return work.fate == Work::Fate::cancelled ? cancellation(false) : std::move(work.status);
}

Event Job::submit(Scheduler& scheduler, std::shared_ptr<const Plan>&& plan, Operands& operands,
                  const Terms& terms) {
  const bool ready = std::ranges::all_of(terms.after, succeeded);
  if (ready && !terms.record && !scheduler.admission().closed()) {
    if (plan->legs.empty()) return {};
    if (const PlannedStep* only = plan->only_step) {
      Task task{.step = &only->step, .bases = operands.addresses.data()};
      if (scheduler.run_at_once(*only, task)) {
        return task.status.ok() ? Event() : failed_event(after_writing(task.status), terms.origin);
      }
      if (task.status.destination_unspecified()) {
        try {
          return queue(scheduler, std::move(plan), operands, terms, Outset::begun);
        } catch (...) {
          return failed_event(after_writing(current_failure()), terms.origin);
        }
      }
    }
  }
  return queue(scheduler, std::move(plan), operands, terms,
               ready ? Outset::ready : Outset::unready);
}

Event Job::queue(Scheduler& scheduler, std::shared_ptr<const Plan>&& plan, Operands& operands,
                 const Terms& terms, Outset outset) {
  const bool ready = outset != Outset::unready;
  const Agenda agenda;
  std::unique_ptr<Job> made(new (scheduler.job_pool())
                                Job(scheduler, std::move(plan), operands, terms));
  made->work_.begun = outset == Outset::begun;
  if (!ready && terms.after.size() > 1) {
    made->preconditions_.reserve(Preconditions::count_to_await(terms.after));
  }
  // Nothing from here on can fail for lack of memory, other than through the job's own event.
  scheduler.admission().enter(terms.admitted);
  // One reference for the caller, one until the job finishes, and one for its preconditions.
  Job* job = made.release();
  job->start_with_references(ready ? 2 : 3);
  if (!ready) {
    job->await(terms.after);
  } else if (const PlannedStep* only = job->plan_->only_step; only != nullptr && !terms.record) {
    job->post(scheduler.lane(only->channel).setbacks());
  } else {
    job->start();
  }
  return job->adopt();
}

Job::Job(Scheduler& scheduler, std::shared_ptr<const Plan>&& plan, Operands& operands,
         const Terms& terms)
    : EventState(terms.origin),
      scheduler_(scheduler),
      plan_(std::move(plan)),
      addresses_(std::move(operands.addresses)),
      owners_(std::move(operands.owners)),
      record_(terms.record) {
  work_.priority = terms.priority;
  pressing_ = terms.priority > 0 && plan_->bytes <= kMostPressingBytes;
  if (const PlannedStep* only = plan_->only_step) {
    work_.step = &only->step;
    work_.bases = addresses_.data();
    work_.owner = this;
    work_.cancelled = &cancelled_;
    const Lane& lane = scheduler.lane(only->channel);
    if (record_) work_.span = record_->add_span(*only);
    const bool profiled = record_ && record_->callers_profile;
    if (lane.info().in_order && !lane.info().concurrent && !profiled) lane_ = &lane;
  }
}

Job::~Job() = default;

void Job::await(std::span<const Event> after) {
  Follow follow{lane_, work_.priority};
  const bool follows = lane_ != nullptr && std::ranges::all_of(after, [&](const Event& event) {
                         return succeeded(event) || EventState::of(event)->can_lead(follow);
                       });
  preconditions_pending_ = true;
  if (follows) {
    state_ = State::following;
    work_.ordered = true;
    post(std::min(follow.setbacks, lane_->setbacks()));
  } else {
    state_ = State::held_up;
    listed_ = true;
    if (!scheduler_.admission().list(entry_)) cancel();
  }
  preconditions_.await(after, *this);
}

bool Job::can_lead(Follow& follow) {
  const std::uint64_t posted_at = posted_at_.load(std::memory_order_acquire);
  follow.setbacks = std::min(follow.setbacks, posted_at);
  return posted_at != 0 && lane_ == follow.lane && work_.priority == follow.priority;
}

bool Job::is_under_way() {
  const std::lock_guard guard(lock_);
  return state_ == State::started;
}

void Job::post(std::uint64_t setbacks) {
  work_.setbacks = setbacks;
  scheduler_.post(*plan_->only_step, work_);
  posted_at_.store(setbacks, std::memory_order_release);
}

void Job::start() {
  const PlannedStep* only = plan_->only_step;
  if (cancelled_.load() || scheduler_.admission().closed()) return finish(cancellation(false));
  if (record_) record_->profile.ready = Clock::now();
  if (plan_->legs.empty()) return finish({});
  if (only == nullptr) {
    try {
      voyage_ = std::make_unique<Voyage>(*this);
    } catch (...) {
      return finish(current_failure());
    }
    return voyage_->begin();
  }
  work_.ordered = false;
  work_.fate = Work::Fate::ran;
  if (scheduler_.run_at_once(*only, work_)) return proceed(State::followed);
  post(scheduler_.lane(only->channel).setbacks());
}

void Job::on_preconditions(Event failure) noexcept {
  const Event held = adopt();
  std::unique_lock guard(lock_);
  preconditions_pending_ = false;
  if (state_ == State::started) return;
  failed_precondition_ = std::move(failure);
  if (state_ == State::following) return;
  const State from = std::exchange(state_, State::started);
  guard.unlock();
  proceed(from);
}

void Job::before_work_done(Work& work) {
  if (work.fate == Work::Fate::overtaken) return;
  plan_.reset();
  owners_.clear();
}

void Job::on_work_done(Work& work) {
  const State next = work.fate == Work::Fate::overtaken ? State::held_up : State::followed;
  if (work.ordered) {
    const std::lock_guard guard(lock_);
    state_ = preconditions_pending_ ? next : State::started;
    if (preconditions_pending_) return;
  }
  proceed(next);
}

void Job::proceed(State from) {
  const bool ran = from == State::followed && work_.fate == Work::Fate::ran;
  // Letting go of it keeps a failed chain from holding on to all of its links.
  const Event precondition = std::move(failed_precondition_);
  const bool doomed = !succeeded(precondition);
  if (from == State::held_up) {
    // This thread may not be the engine's, and the job may finish before `start` returns.
    const auto engine = origin()->scheduler.lock();
    const Event self = share();
    if (std::exchange(listed_, false)) scheduler_.admission().unlist(entry_);
    doomed ? finish(dependant_of(status_of(precondition))) : start();
  } else if (doomed) {
    Status failure = dependant_of(status_of(precondition));
    finish(ran ? after_writing(failure) : std::move(failure));
  } else if (!ran) {
    Status failure = failure_of(work_);
    finish(work_.begun ? after_writing(failure) : std::move(failure));
  } else {
    finish(work_.status.ok() ? Status() : after_writing(work_.status));
  }
}

void Job::cancel() {
  cancelled_.store(true);
  std::unique_lock guard(lock_);
  if (state_ != State::held_up) return;
  state_ = State::started;
  guard.unlock();
  const auto engine = origin()->scheduler.lock();
  if (std::exchange(listed_, false)) scheduler_.admission().unlist(entry_);
  finish(cancellation(false));
}

Event Job::source_free() {
  const std::lock_guard guard(lock_);
  if (!source_released_ && EventState::of(source_free_) == nullptr) {
    source_free_ = (new EventState(origin()))->adopt();
  }
  return source_free_;
}

void Job::release_source() {
  std::unique_lock guard(lock_);
  if (std::exchange(source_released_, true)) return;
  guard.unlock();
  if (EventState* waiting = EventState::of(source_free_)) waiting->complete({});
}

void Job::finish(Status status) {
  const Event held = adopt();
  if (record_) record_->finish(status);
  plan_.reset();
  owners_.clear();
  release_source();
  scheduler_.admission().leave();
  complete(std::move(status));
}

}  // namespace ferry::runtime
