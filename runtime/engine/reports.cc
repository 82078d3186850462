// The calls of the engine that tell people what it does.

#include "ferry/engine.h"
#include "runtime/engine/core.h"
#include "runtime/trace/trace_json.h"

namespace ferry {

using namespace runtime;

std::string Engine::explain(const Transfer& transfer) { return core_->explain(transfer); }

std::string Engine::trace() const {
  return trace_json(core_->tracer().records(), core_->catalog());
}

std::vector<ChannelReport> Engine::channels() const {
  std::vector<ChannelReport> reports;
  const Scheduler& scheduler = core_->scheduler();
  for (const Lane& lane : scheduler.lanes()) {
    const std::size_t channel = reports.size();
    reports.push_back({lane.info().name, lane.info().description, scheduler.crew_of(channel).cpus(),
                       scheduler.commands(channel)});
  }
  return reports;
}

}  // namespace ferry
