#include "runtime/engine/announced.h"

namespace ferry::runtime {
namespace {

class AnnouncedTransfer final : public EventState {
 public:
  AnnouncedTransfer(Core& core, Event transfer)
      : EventState(core.origin()), transfer_(std::move(transfer)) {}

  void await(const Event& announcement) {
    when_done(Event::merge({transfer_, announcement}),
              [this, self = share()](const Status& either) {
                const Status own = transfer_.poll().value_or(Status());
                complete(own.ok() ? either : own);
              });
  }

  void cancel() override { transfer_.cancel(); }
  Event source_free() override { return transfer_.source_free(); }

 private:
  Event transfer_;
};

}  // namespace

bool only_announces(const Transfer& transfer) {
  return transfer.from.view().bases().empty() && transfer.to.view().bases().empty();
}

Event announced(Core& core, const Event& transfer, const Arrival& arrival) {
  const Event announcement = core.guarded([&] { return arrival.announce(transfer); });
  const Agenda agenda;
  auto* state = new AnnouncedTransfer(core, transfer);
  Event event = state->adopt();
  state->await(announcement);
  return event;
}

}  // namespace ferry::runtime
