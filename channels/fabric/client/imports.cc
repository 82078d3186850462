#include "channels/fabric/client/imports.h"

namespace ferry::fabric {
namespace {

Range position_of(const Import& region) {
  const std::int64_t begin = region.ticket.position;
  return {begin, begin + static_cast<std::int64_t>(region.range.size())};
}

/// Whether the owner had both open at once. If not, one is revoked.
bool coexisted(const RegionTicket& a, const RegionTicket& b) {
  return a.key.serial < b.key.serial ? b.eldest <= a.key.serial : a.eldest <= b.key.serial;
}

}  // namespace

std::shared_ptr<Import> Imports::add_buffer(const RegionTicket& ticket) {
  if (by_name_.size() >= sweep_at_) {
    std::erase_if(by_name_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * by_name_.size() + 1;
  }
  // One that has lost its buffers may still be attached, and a session knows a region only once.
  std::weak_ptr<Import>& known = by_name_[{ticket.owner.engine, ticket.key.serial}];
  std::shared_ptr<Import> region = known.lock();
  if (!region) {
    known = region = std::make_shared<Import>(ticket);
    by_address_.add(region);
  } else if (region->ticket.key.secret != ticket.key.secret) {
    throw Error(Code::invalid_argument, "the handle's key is not that of the imported region");
  }
  if (region->buffers == 0) {
    Intervals<const Import*>& positions = positions_[ticket.owner.engine];
    positions.for_each_overlap(position_of(*region), [&](const Import* other) {
      if (!other->is_usable() || !coexisted(ticket, other->ticket)) return;
      throw Error(Code::invalid_argument,
                  "the region of " + std::to_string(ticket.size) +
                      " bytes shares some with one of " + std::to_string(other->ticket.size) +
                      " bytes that is imported already; export them as one");
    });
    positions.add(position_of(*region), region.get());
  }
  ++region->buffers;
  return region;
}

void Imports::drop_buffer(Import& region) {
  if (--region.buffers == 0) {
    Intervals<const Import*>& positions = positions_[region.ticket.owner.engine];
    positions.remove(position_of(region), &region);
    if (positions.empty()) positions_.erase(region.ticket.owner.engine);
  }
  if (region.client != nullptr) region.client->review(region);
}

}  // namespace ferry::fabric
