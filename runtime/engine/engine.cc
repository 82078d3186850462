#include "ferry/engine.h"

#include <algorithm>

#include "runtime/engine/announced.h"
#include "runtime/engine/core.h"
#include "runtime/engine/late.h"
#include "runtime/model/refusal.h"

namespace ferry {
namespace {

using namespace runtime;

enum class Kind : std::uint8_t { copy, fill, reduce };
constexpr std::array kKindNames{"copy", "fill", "reduce"};

Event submit_any(Core& core, const Transfer& transfer) {
  if (transfer.arrival && only_announces(transfer)) return Event::merge(transfer.after);
  return transfer.late ? submit_late(core, transfer) : core.submit(transfer);
}

Event submit_as(Core& core, Kind named, const Transfer& transfer) {
  return guarded_and_announced(core, transfer.arrival.get(), [&] {
    const Kind kind = transfer.with                 ? Kind::reduce
                      : transfer.from.is_constant() ? Kind::fill
                                                    : Kind::copy;
    if (kind != named) {
      refuse("Engine::", kKindNames.at(static_cast<std::size_t>(named)), " got a transfer whose ",
             transfer.with ? "`with` is set" : "`with` is not set", " and whose `from` is ",
             transfer.from.is_constant() ? "" : "not ",
             "a constant, which is for Engine::", kKindNames.at(static_cast<std::size_t>(kind)));
    }
    return submit_any(core, transfer);
  });
}

}  // namespace

Engine::Engine(EngineOptions options) : core_(std::make_shared<Core>(std::move(options))) {}

Engine::~Engine() { core_->scheduler().stop(); }

Event Engine::submit(const Transfer& transfer) {
  return guarded_and_announced(*core_, transfer.arrival.get(),
                               [&] { return submit_any(*core_, transfer); });
}
Event Engine::copy(const Transfer& transfer) { return submit_as(*core_, Kind::copy, transfer); }
Event Engine::fill(const Transfer& transfer) { return submit_as(*core_, Kind::fill, transfer); }
Event Engine::reduce(const Transfer& transfer) { return submit_as(*core_, Kind::reduce, transfer); }

Event Engine::room() { return core_->scheduler().admission().room(core_->origin()); }

bool Engine::progress() {
  // A callback may destroy the engine.
  return std::shared_ptr(core_)->scheduler().progress();
}

}  // namespace ferry
