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
  OfOwner& owner = owners_[ticket.owner.engine];
  if (const auto known = owner.regions.find(ticket.key.serial); known != owner.regions.end()) {
    if (known->second->ticket.key.secret != ticket.key.secret) {
      throw Error(Code::invalid_argument, "the handle's key is not that of the imported region");
    }
    ++known->second->buffers;
    return known->second;
  }
  auto region = std::make_shared<Import>(ticket);
  owner.positions.for_each_overlap(position_of(*region), [&](const Import* other) {
    if (!other->is_usable() || !coexisted(ticket, other->ticket)) return;
    throw Error(Code::invalid_argument, "the region of " + std::to_string(ticket.size) +
                                            " bytes shares some with one of " +
                                            std::to_string(other->ticket.size) +
                                            " bytes that is imported already; export them as one");
  });
  by_address_.add(region);
  owner.regions[ticket.key.serial] = region;
  owner.positions.add(position_of(*region), region.get());
  region->buffers = 1;
  return region;
}

void Imports::drop_buffer(Import& region) {
  if (--region.buffers == 0) {
    OfOwner& owner = owners_[region.ticket.owner.engine];
    owner.positions.remove(position_of(region), &region);
    owner.regions.erase(region.serial());
    if (owner.regions.empty()) owners_.erase(region.ticket.owner.engine);
  }
  if (region.client != nullptr) region.client->review(region);
}

}  // namespace ferry::fabric
