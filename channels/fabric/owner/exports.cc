#include "channels/fabric/owner/exports.h"

#include "ferry/limits.h"

namespace ferry::fabric {

std::shared_ptr<Region> Exports::add(const Buffer& buffer, Access access,
                                     std::optional<IpcHandle> ipc, Contact self) {
  const auto address = reinterpret_cast<std::uintptr_t>(buffer.data());
  const std::uint64_t serial = ++serials_;
  auto region = std::make_shared<Region>(
      Region{.ticket = {.owner = std::move(self),
                        .key = {serial, random_number()},
                        .size = static_cast<std::int64_t>(buffer.size()),
                        .writable = access == Access::read_write,
                        .mappable = ipc.has_value(),
                        .position = origin_ + static_cast<std::int64_t>(address % kMaxBytes),
                        .eldest = serial},
             .bytes = buffer.data(),
             .memory = buffer.memory(),
             .owner = buffer.owner(),
             .ipc = ipc});
  const MemoryInfo& memory = hub_[buffer.memory()];
  const bool has_key = buffer.size() != 0 && hub_.provider().has_exact_keys();
  if (has_key && on_host(memory.kind)) {
    region->rma = hub_.transport().expose(buffer.data(), buffer.size(), access, {});
  } else if (has_key && hub_.provider().reaches_devices()) {
    try {
      region->rma = hub_.transport().expose(buffer.data(), buffer.size(), access, memory.number);
    } catch (const Error&) {
      // The provider cannot reach this GPU after all, so its data is staged.
    }
  }
  open_.for_each_overlap(region->range(), [&](std::uint64_t other) {
    region->ticket.eldest = std::min(region->ticket.eldest, other);
  });
  open_.add(region->range(), serial);
  regions_[serial] = region;
  return region;
}

std::shared_ptr<Region> Exports::find(const Key& key) const {
  const auto found = regions_.find(key.serial);
  if (found == regions_.end()) return nullptr;
  const Region& region = *found->second;
  return region.ticket.key.secret == key.secret && !region.revoked ? found->second : nullptr;
}

Event Exports::revoke(Region& region) {
  if (region.revoked) return region.revocation;
  region.promise = hub_.promise();
  region.revocation = region.promise->event();
  revoking_.insert(&region);
  region.revoked = true;
  open_.remove(region.range(), region.ticket.key.serial);
  for (const auto& [holder, mapped] : region.holders)
    holder->post(Revoke{region.ticket.key.serial});
  Event revocation = region.revocation;
  review(region);
  return revocation;
}

void Exports::review(Region& region) {
  if (!region.holders.empty() || region.running != 0 || revoking_.erase(&region) == 0) return;
  region.rma.reset();
  // Bytes that a peer may yet write to must never be used for anything else.
  if (!region.leak.ok()) static_cast<void>(new std::shared_ptr<void>(region.owner));
  hub_.drop_later(std::move(region.owner));
  if (region.promise) hub_.keep(std::move(region.promise), region.leak);
  regions_.erase(std::uint64_t{region.ticket.key.serial});
}

void Exports::tick(Clock::duration elapsed) {
  const std::chrono::milliseconds deadline = hub_.options().deadline;
  for (Region* region : revoking_) {
    region->revoking_for += elapsed;
    for (const auto& [holder, mapped] : region->holders) {
      holder->expect();
      if (!mapped && region->revoking_for > deadline) holder->end("it did not give up a region");
    }
    if (region->promise && region->revoking_for > 3 * deadline) {
      hub_.keep(std::move(region->promise),
                {Code::peer_error, "a revoked region can still be reached after " +
                                       std::to_string(3 * deadline.count()) +
                                       " ms: a peer has it mapped, or was stopped inside a copy"});
    }
  }
}

void Exports::stop() {
  while (!regions_.empty()) {
    const std::shared_ptr<Region> region = regions_.begin()->second;
    revoke(*region);
    regions_.erase(region->ticket.key.serial);
  }
}

}  // namespace ferry::fabric
