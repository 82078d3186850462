#pragma once

#include <memory>
#include <span>

#include "runtime/events/preconditions.h"
#include "runtime/planner/binding.h"
#include "runtime/scheduler/scheduler.h"

namespace ferry::runtime {

class Voyage;

/// Where a dependant would queue, and what it learns from each precondition that is already there.
struct Follow {
  const Lane* lane;
  int priority;
  std::uint64_t setbacks = UINT64_MAX;
};

/// What the scheduler needs of a transfer, besides its plan and addresses.
struct Terms {
  std::span<const Event> after;
  int priority = 0;
  const std::shared_ptr<Record>& record;  ///< Null if nobody wants one.
  const std::shared_ptr<const Origin>& origin;
  /// Whether it is part of a request that has passed `Admission::check_room`.
  bool admitted = false;
};

/// An accepted transfer, and the state of its event.
///
/// It normally starts once its preconditions have succeeded. But if they are all single steps that
/// are already in its own in-order lane, it follows them there at once, and they run back to back.
class Job final : public EventState, private Preconditions::Owner, private Work::Owner {
 public:
  /// Runs or queues a plan. Throws if the engine is full or closed, or memory has run out, and
  /// then has started nothing.
  static Event submit(Scheduler& scheduler, std::shared_ptr<const Plan>&& plan, Operands& operands,
                      const Terms& terms);
  ~Job() override;

  static void* operator new(std::size_t size, BlockPool& pool) { return pool.take(size); }
  static void operator delete(void* block, BlockPool& /*pool*/) { BlockPool::give_back(block); }
  // NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp): jobs come from pools only
  static void operator delete(void* block) { BlockPool::give_back(block); }

  void cancel() override;
  Event source_free() override;
  bool can_lead(Follow& follow) override;
  Lineage lineage() const override { return record_ ? record_->self : nullptr; }
  bool is_pressing() const override { return pressing_; }
  bool is_under_way() override;

 private:
  friend class Voyage;

  enum class State : std::uint8_t {
    held_up,    ///< Not started.
    following,  ///< Its work is in the lane ahead of its preconditions.
    followed,   ///< That work is done, but the preconditions have yet to report.
    started,    ///< Nothing else can start or finish it.
  };

  enum class Outset : std::uint8_t { unready, ready, begun };

  static Event queue(Scheduler& scheduler, std::shared_ptr<const Plan>&& plan, Operands& operands,
                     const Terms& terms, Outset outset);
  Job(Scheduler& scheduler, std::shared_ptr<const Plan>&& plan, Operands& operands,
      const Terms& terms);

  void await(std::span<const Event> after);
  void start();
  /// `setbacks` is the lane's count before this work, or any that it follows, was posted.
  void post(std::uint64_t setbacks);
  void on_preconditions(Event failure) noexcept override;
  void before_work_done(Work& work) override;
  void on_work_done(Work& work) override;
  /// Starts or finishes a job whose preconditions have reported and whose work is in no lane.
  void proceed(State from);
  void release_source();
  void finish(Status status);

  Scheduler& scheduler_;
  std::shared_ptr<const Plan> plan_;
  Work work_;
  std::atomic<bool> cancelled_ = false;
  Addresses addresses_;
  Owners owners_;
  /// The lane of a plan with one step, if that keeps order.
  const Lane* lane_ = nullptr;
  /// What `post` was given, once the work is in the lane; until then 0.
  std::atomic<std::uint64_t> posted_at_ = 0;

  detail::SpinLock lock_;
  State state_ = State::started;
  bool preconditions_pending_ = false;
  bool pressing_ = false;
  bool listed_ = false;
  bool source_released_ = false;
  Event source_free_;

  Event failed_precondition_;
  Preconditions preconditions_;
  Admission::Entry entry_{this};
  std::unique_ptr<Voyage> voyage_;
  std::shared_ptr<Record> record_;
};

/// The status of a transfer that was stopped, after it had begun to write or before.
Status cancellation(bool begun) noexcept;
/// A channel's failure as that of its transfer.
Status after_writing(const Status& failure) noexcept;
/// Takes the status of work that has left its lane, and was not overtaken.
Status failure_of(Work& work) noexcept;

}  // namespace ferry::runtime
