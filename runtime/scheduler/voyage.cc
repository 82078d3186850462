#include "runtime/scheduler/voyage.h"

#include <algorithm>
#include <utility>

#include "runtime/model/refusal.h"
#include "runtime/planner/planner.h"

namespace ferry::runtime {
namespace {

/// Enough to keep every hop of a staged route busy, while leaving staging to other transfers.
constexpr std::size_t kLegsUnderWay = 8;
/// One thread needs only enough to hide a link's latency, and more would not stay in its caches.
constexpr std::size_t kSoloLegsUnderWay = 4;
constexpr std::size_t kStepsRunHere = 8;

}  // namespace

Voyage::Voyage(Job& job)
    : job_(job), plan_(*job.plan_), addresses_(Slots::filled(plan_.slot_count, nullptr)) {
  std::copy_n(job.addresses_.begin(), std::min(job.addresses_.size(), addresses_.size()),
              addresses_.begin());
  addresses_[plan_.constants_slot] = const_cast<std::byte*>(plan_.constants.data());
  for (const Leg& leg : plan_.legs) {
    stages_yet_to_read_ +=
        static_cast<std::size_t>(std::ranges::count(leg.stages, true, &Stage::reads_callers_data));
  }
  // The diagnosis reads the indices again.
  if (plan_.diagnosis) ++stages_yet_to_read_;
}

Voyage::Passage::Passage(Voyage& whole, const Leg& its_leg)
    : voyage(whole), leg(its_leg), staging(whole), addresses(whole.addresses_) {}

void Voyage::begin() {
  borrow(job_.scheduler_.snapshots(), snapshots_, plan_.snapshots, addresses_);
  poke();
}

void Voyage::borrow(ScratchPool& pool, Loan& loan, std::span<const Scratch> needs,
                    std::span<std::byte*> addresses) const {
  if (pool.lend(loan, needs, addresses, job_.work_.priority > 0)) loan.settled.store(true);
}

void Voyage::Loan::run() noexcept {
  // Once the mark is set, this object may be gone, and without a reference so may the voyage.
  Voyage& whole = voyage;
  const Event held = whole.job_.share();
  const auto engine = whole.job_.origin()->scheduler.lock();
  settled.store(true);
  whole.poke();
}

void Voyage::Passage::on_work_done(Work& /*work*/) {
  Voyage& whole = voyage;
  const Event held = whole.job_.share();
  if (unfinished.fetch_sub(1) == 1) whole.poke(true);
}

void Voyage::poke(bool by_driver) {
  if (pokes_.fetch_add(1) != 0) return;
  for (std::size_t seen = 1; seen != 0; seen = pokes_.fetch_sub(seen) - seen) {
    // Only once: more legs end during each long step, and could keep this thread to the last.
    may_run_solo_ = std::exchange(by_driver, false);
    // Leaving the count above 0 turns later pokes away.
    if (advance_or_fail()) {
      job_.scheduler_.snapshots().take_back(snapshots_);
      return job_.finish(outcome());
    }
  }
}

bool Voyage::advance_or_fail() {
  try {
    return advance();
  } catch (...) {
    failure_ = current_failure();
  }
  return advance();  // Once it has failed it starts nothing, and so allocates nothing.
}

bool Voyage::advance() {
  if (!snapshots_.settled.load()) return false;
  if (!snapshots_.status().ok()) failure_ = copy_of(snapshots_.status());
  for (auto next = passages_.begin(); next != passages_.end();) {
    if (const auto passage = next++; advance(*passage)) {
      last_over_.clear();
      last_over_.splice(last_over_.end(), passages_, passage);
    }
  }
  while (const Leg* leg = next_leg()) {
    Passage& passage = passages_.emplace_back(*this, *leg);
    borrow(job_.scheduler_.staging(), passage.staging, leg->staging, passage.addresses);
    if (advance(passage)) passages_.pop_back();
  }
  return passages_.empty();
}

const Leg* Voyage::next_leg() {
  if (legs_begun_ == plan_.legs.size()) {
    if (!passages_.empty() || bad_.count == 0 || diagnosis_ || stopped()) return nullptr;
    bad_ = {};
    return &diagnosis_.emplace(in_domain_order(*plan_.diagnosis));
  }
  const Leg& leg = plan_.legs[legs_begun_];
  const std::size_t most = leg.after_previous ? 1 : leg.solo ? kSoloLegsUnderWay : kLegsUnderWay;
  if (passages_.size() >= most || stopped()) return nullptr;
  ++legs_begun_;
  return &leg;
}

bool Voyage::advance(Passage& passage) {
  if (!passage.staging.settled.load()) return false;
  if (failure_.ok()) failure_ = copy_of(passage.staging.status());
  while (passage.unfinished.load() == 0) {
    collect(passage);
    if (passage.next_stage == passage.leg.stages.size() || stopped()) {
      job_.scheduler_.staging().take_back(passage.staging);
      return true;
    }
    launch(passage, passage.leg.stages[passage.next_stage++]);
  }
  return false;
}

void Voyage::collect(Passage& passage) {
  if (passage.works.empty()) return;
  for (Work& work : passage.works) {
    ran_something_ |= work.fate == Work::Fate::ran || work.begun;
    if (failure_.ok()) failure_ = failure_of(work);
    if (work.bad.count == 0) continue;
    bad_ = {bad_.count + work.bad.count,
            bad_.count == 0 ? work.bad.first : std::min(bad_.first, work.bad.first)};
  }
  passage.works.clear();
  if (passage.leg.stages[passage.next_stage - 1].reads_callers_data && --stages_yet_to_read_ == 0) {
    job_.release_source();
  }
}

void Voyage::launch(Passage& passage, const Stage& stage) {
  Scheduler& scheduler = job_.scheduler_;
  passage.works.resize(stage.steps.size());
  passage.unfinished.store(stage.steps.size());
  for (std::size_t i = 0; i < stage.steps.size(); ++i) {
    const PlannedStep& planned = stage.steps[i];
    Work& work = passage.works[i];
    work.step = &planned.step;
    work.bases = passage.addresses.data();
    work.owner = &passage;
    work.survives_shutdown = true;
    work.cancelled = &job_.cancelled_;
    work.priority = job_.work_.priority;
    if (job_.record_) work.span = job_.record_->add_span(planned);
    // A submit must not turn into a long copy made of many small steps.
    work.insists = passage.leg.solo && may_run_solo_;
    if ((work.insists || steps_run_here_ < kStepsRunHere) && scheduler.run_at_once(planned, work)) {
      ++steps_run_here_;
      passage.unfinished.fetch_sub(1);
    } else {
      scheduler.post(planned, work);
    }
  }
}

bool Voyage::stopped() {
  if (failure_.ok() && job_.cancelled_.load()) failure_ = cancellation(false);
  return !failure_.ok();
}

Status Voyage::outcome() const {
  if (!failure_.ok()) return ran_something_ ? after_writing(failure_) : copy_of(failure_);
  if (bad_.count == 0) return {};
  return after_writing(worded(Code::bad_index, true, [&] {
    return text(bad_.count, bad_.count == 1 ? " index lies" : " indices lie",
                " outside the target, the first at position ", bad_.first, " of the domain");
  }));
}

}  // namespace ferry::runtime
