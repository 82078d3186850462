#include "runtime/engine/announced.h"

#include "runtime/events/merged.h"

namespace ferry::runtime {
namespace {

/// The transfer's own failure counts before that of its announcement.
class AnnouncedTransfer final : public Merged {
 public:
  AnnouncedTransfer() : Merged(2) {}

  void cancel() override { transfer.cancel(); }
  Event source_free() override { return transfer.source_free(); }

  Event transfer;

 private:
  bool wrote(const Status& /*failure*/) const override { return may_have_written(transfer); }
};

}  // namespace

bool only_announces(const Transfer& transfer) {
  return transfer.from.view().bases().empty() && transfer.to.view().bases().empty();
}

Event announced(Core& core, const Arrival& arrival, const std::function<Event()>& submit) {
  std::unique_ptr<AnnouncedTransfer> both;
  Event transfer = core.guarded([&] {
    both = std::make_unique<AnnouncedTransfer>();
    return submit();
  });
  const Event announcement = core.guarded([&] { return arrival.announce(transfer); });
  if (!both) return transfer;
  both->transfer = transfer;
  return Merged::of(std::move(both), std::array{transfer, announcement});
}

}  // namespace ferry::runtime
