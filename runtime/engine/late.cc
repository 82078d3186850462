#include "runtime/engine/late.h"

#include <mutex>

#include "runtime/model/refusal.h"
#include "runtime/scheduler/job.h"

namespace ferry::runtime {
namespace {

/// One integer of a `LateRange`, on its way to the host.
class Number {
 public:
  Number(const View& view, std::string_view name) : view_(view) {
    if (!given()) return;
    const Layout& layout = view.layout();
    if (view.scalar() < Scalar::int32 || view.scalar() > Scalar::uint64 ||
        layout.bounds().volume() != 1 ||
        layout.field_sizes() != std::vector{size_of(view.scalar())}) {
      refuse("`late` needs its ", name, " as one 32- or 64-bit integer, but got the extents ",
             layout.bounds().extents, " of ", name_of(view.scalar()));
    }
  }

  bool given() const { return !view_.bases().empty(); }
  Transfer fetch(const Transfer& whole) {
    const Shape shape = column_major(view_.bounds().extents);
    return {.from = view_,
            .to = view(bytes_.data(), Layout::dense(shape, size_of(view_.scalar()))),
            .after = whole.after,
            .priority = whole.priority,
            .name = "late number"};
  }
  /// An unsigned number past 2^63 comes out negative, and is refused like one.
  std::int64_t value() const {
    switch (view_.scalar()) {
      case Scalar::int32: return detail::load<std::int32_t>(bytes_.data());
      case Scalar::uint32: return detail::load<std::uint32_t>(bytes_.data());
      default: return detail::load<std::int64_t>(bytes_.data());
    }
  }

 private:
  View view_;
  std::array<std::byte, sizeof(std::int64_t)> bytes_{};
};

/// Adds the owners of everything that a side may touch.
void hold(const Side& side, Owners& owners) {
  for (const Base& base : side.view().bases()) owners.push_back(base.owner.lock());
  if (side.indices() != nullptr) hold(side.indices()->array, owners);
}

class LateTransfer final : public EventState, private Preconditions::Owner {
 public:
  LateTransfer(Core& core, const Transfer& transfer)
      : EventState(core.origin()),
        core_(core.weak_from_this()),
        transfer_(transfer),
        numbers_{Number(transfer.late->count, "count"),
                 Number(transfer.late->from_offset, "from_offset"),
                 Number(transfer.late->to_offset, "to_offset")} {
    if (!numbers_[0].given()) refuse("`late` needs a count");
    transfer_.name = name_;
    hold(transfer.from, owners_);
    hold(transfer.to, owners_);
    awaited_.reserve(numbers_.size());
  }

  void begin(Core& core) {
    for (Number& number : numbers_) {
      if (!number.given()) continue;
      steps_.push_back(core.guarded([&] { return core.submit(number.fetch(transfer_), true); }));
    }
    transfer_.after.clear();
    await_steps();
  }

  void cancel() override {
    std::unique_lock guard(mutex_);
    cancelled_ = true;
    const Steps steps = steps_;
    guard.unlock();
    for (const Event& step : steps) step.cancel();
  }

 private:
  using Steps = detail::InlineVector<Event, 3>;

  void await_steps() {
    self_ = share();
    awaited_.await(steps_, *this);
  }

  void on_preconditions(Event failure) noexcept override {
    const Event self = std::move(self_);
    const Status& status = status_of(failure);
    if (status.ok() && !submitted_) return submit();
    // Fetching a number writes none of the caller's bytes.
    finish(copy_of(status, submitted_ && status.destination_unspecified()));
  }

  void submit() {
    const std::shared_ptr<Core> core = core_.lock();
    std::unique_lock guard(mutex_);
    if (!core || cancelled_) {
      guard.unlock();
      return finish(cancellation(false));
    }
    const Selection selection{numbers_[0].value(), numbers_[1].value(), numbers_[2].value()};
    steps_ = {core->guarded([&] { return core->submit(transfer_, true, &selection); })};
    submitted_ = true;
    await_steps();
  }

  void finish(Status status) {
    owners_.clear();
    complete(std::move(status));
  }

  std::weak_ptr<Core> core_;
  Transfer transfer_;
  std::string name_{transfer_.name};
  std::array<Number, 3> numbers_;
  Owners owners_;
  std::mutex mutex_;
  bool cancelled_ = false;
  bool submitted_ = false;
  Steps steps_;
  Preconditions awaited_;
  Event self_;  ///< While it awaits.
};

}  // namespace

Event submit_late(Core& core, const Transfer& transfer) {
  if (transfer.profile) *transfer.profile = {.submitted = Clock::now()};
  // Whatever is wrong with an empty range is wrong with every range.
  const Selection nothing;
  Binding binding(transfer, &nothing);
  core.plan(binding, core.operands_of(binding.slots));

  core.scheduler().admission().check_room();

  const Agenda agenda;
  auto* late = new LateTransfer(core, transfer);
  Event event = late->adopt();
  late->begin(core);
  return event;
}

}  // namespace ferry::runtime
