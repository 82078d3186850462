#include "channels/fabric/owner/guest.h"

#include <cstring>

#include "ferry/channel/failure.h"

namespace ferry::fabric {
namespace {

constexpr const char* kRevoked = "the region was revoked, or the handle is not this engine's";

void check_range(const Region& region, std::int64_t offset, Range reach) {
  if (within(offset, reach, region.ticket.size)) return;
  throw Error(Code::invalid_argument, "the bytes from " + std::to_string(reach.begin) + " to " +
                                          std::to_string(reach.end) + " after offset " +
                                          std::to_string(offset) + " lie outside a region of " +
                                          std::to_string(region.ticket.size) + " bytes");
}

}  // namespace

Guest::Guest(Hub& hub, Estate& estate, std::unique_ptr<Link> link)
    : Session(hub), estate_(estate), number_(++estate.guests) {
  adopt(std::move(link));
}

void Guest::on_record(const Record& record) {
  unsent_replies_ = std::min(unsent_replies_, unsent_bytes());
  require(running_weight_ + static_cast<std::int64_t>(unsent_replies_) <= 4 * kWindowBytes,
          "it asks for more at once than it may");
  std::visit([this](const auto& fields) { this->take(fields); }, record);
}

void Guest::reply(Reply reply) {
  reply.crowded = estate_.parcels.is_crowded();
  const std::size_t before = unsent_bytes();
  post(reply);
  unsent_replies_ += unsent_bytes() - before;
}

void Guest::refuse(std::uint64_t request, const std::string& reason) {
  reply({.request = request, .verdict = Reply::Verdict::refused, .reason = reason.substr(0, 400)});
}

void Guest::take(const AttachRegion& attach) {
  const std::shared_ptr<Region> region = estate_.exports.find(attach.key);
  if (!region) return refuse(attach.request, kRevoked);
  Grant grant{.size = region->ticket.size, .writable = region->ticket.writable};
  if (region->rma) {
    link().note_key_given();
    grant.rma = region->rma->key;
  }
  if (attach.would_map && region->ipc) grant.ipc = *region->ipc;
  regions_[attach.key.serial] = region;
  region->holders[this] |= !grant.ipc.empty();
  reply({.request = attach.request, .data = encoded(grant)});
}

void Guest::take(const Detach& detach) {
  const auto found = regions_.find(detach.region);
  require(found != regions_.end(), "it gave up a region that it does not have");
  const std::shared_ptr<Region> region = found->second;
  region->holders[this] = false;
  if (detach.only_unmaps) return;
  regions_.erase(found);
  region->holders.erase(this);
  estate_.exports.review(*region);
}

void Guest::take(const Signal& signal) {
  Tally* tally = estate_.counters.find(signal.key);
  if (tally == nullptr) return refuse(signal.request, "the counter no longer exists");
  if (engine_ == 0) engine_ = signal.engine;
  estate_.counters.watch(*tally, engine_, shared_from_this());
  if (signal.outcome) estate_.counters.count(*tally, *signal.outcome);
  reply({.request = signal.request});
}

void Guest::take(const Borrow& borrow) {
  require(parcels_.size() + borrowing_ < kParcelsPerClient, "it borrows too many parcels");
  if (regions_.empty()) return refuse(borrow.request, kRevoked);
  ++borrowing_;
  estate_.parcels.when_there_is_room([this, self = weak_from_this(), request = borrow.request] {
    if (const auto alive = self.lock()) attempt([&] { lend(request); });
  });
}

void Guest::lend(std::uint64_t request) {
  --borrowing_;
  try {
    std::uint64_t number = 1;
    while (parcels_.contains(number)) ++number;
    const Parcels::Parcel& parcel =
        parcels_.try_emplace(number, estate_.parcels, link().shared_parcel(number)).first->second;
    link().note_key_given();
    reply({.request = request, .data = encoded(Loan{number, parcel.key()})});
  } catch (...) {
    refuse(request, current_failure().message());
  }
}

Parcels::Parcel& Guest::idle_parcel(std::uint64_t number) {
  const auto found = parcels_.find(number);
  require(found != parcels_.end() && !found->second.busy, "it named a parcel that it may not use");
  hoarding_for_ = {};
  return found->second;
}

void Guest::take(const GiveBack& give_back) {
  idle_parcel(give_back.parcel).free_pages();
  parcels_.erase(give_back.parcel);
  estate_.parcels.serve();
}

void Guest::take(const Move& move) {
  Parcels::Parcel* parcel = move.parcel != 0 ? &idle_parcel(move.parcel) : nullptr;
  const auto found = regions_.find(move.region);
  if (found == regions_.end() || found->second->revoked) return refuse(move.request, kRevoked);
  const Region& region = *found->second;
  if (!move.gets && !region.ticket.writable) return refuse(move.request, "the region is read-only");
  try {
    if (!move.recipe.empty() || parcel != nullptr || !on_host(hub()[region.memory].kind)) {
      return begin(move, found->second, parcel);
    }
    check_range(region, move.offset, {0, move.payload_bytes});
    const std::span run(region.bytes + move.offset, static_cast<std::size_t>(move.payload_bytes));
    if (!move.gets) std::memcpy(run.data(), move.payload.data(), run.size());
    reply({.request = move.request, .data = move.gets ? run : Bytes()});
  } catch (const Malformed&) {
    throw;
  } catch (...) {
    refuse(move.request, current_failure().message());
  }
}

std::byte* Guest::bytes_for(const Reach& reach) {
  const auto found = regions_.find(reach.region);
  if (found == regions_.end()) return nullptr;
  const Region& region = *found->second;
  const bool permitted = !region.revoked && (reach.gets || region.ticket.writable) &&
                         within(reach.offset, {0, reach.size}, region.ticket.size);
  return permitted && on_host(hub()[region.memory].kind) ? region.bytes + reach.offset : nullptr;
}

void Guest::take(const Pull& pull) {
  const auto found = regions_.find(pull.region);
  require(found != regions_.end() && found->second->ticket.writable &&
              on_host(hub()[found->second->memory].kind),
          "it wrote to a region that it may not");
  std::vector<iovec> into;
  for (const auto& [offset, size] : pull.runs) {
    require(within(offset, {0, size}, found->second->ticket.size), "it wrote outside a region");
    into.push_back({found->second->bytes + offset, static_cast<std::size_t>(size)});
  }
  if (!link().pull(pull.offer, into)) return refuse(pull.request, "it cannot read this process");
  reply({.request = pull.request});
}

void Guest::begin(const Move& move, const std::shared_ptr<Region>& region,
                  Parcels::Parcel* parcel) {
  const Bytes places = parcel != nullptr
                           ? Bytes(parcel->data() + kPayloadBytes, move.parcel_places_bytes)
                           : move.places;
  std::optional<Plans::Planned> planned = estate_.plans.plan(move, places, region->memory, number_);
  if (!planned) return reply({.request = move.request, .verdict = Reply::Verdict::forgotten});
  check_range(*region, move.offset, planned->reach);

  auto job = std::make_shared<Job>(Job{.request = move.request,
                                       .region = region,
                                       .offset = move.offset,
                                       .planned = std::move(*planned),
                                       .parcel = parcel,
                                       .parcel_number = move.parcel,
                                       .payload = {move.payload.begin(), move.payload.end()},
                                       .gets = move.gets});
  if (parcel == nullptr) job->payload.resize(static_cast<std::size_t>(move.payload_bytes));
  job->weight = weight_of(std::ssize(job->payload) + std::ssize(move.places));
  ready_.push_back(job);
  if (parcel != nullptr) parcel->busy = true;
  running_weight_ += job->weight;
  ++region->running;
  ++hub().running;
}

void Guest::after_records() {
  if (ready_.empty()) return;
  hub().later([this, self = shared_from_this(), jobs = std::exchange(ready_, {})] { run(jobs); });
}

/// Under no lock. Jobs that finish at once share a reply.
void Guest::run(const Jobs& jobs) {
  std::vector<std::pair<Job*, Status>> finished;
  const auto report = [&] {
    const Hub::Entry entry(hub());
    for (const auto& [job, status] : std::exchange(finished, {})) finish(*job, status);
  };
  // No peer is heard while this thread runs jobs itself, and a short request can fill many MiB.
  std::int64_t allowance = kParcelsPerClient * kPayloadBytes;
  for (const std::shared_ptr<Job>& job : jobs) {
    // The offset of a move with boxes need not lie in the region.
    const std::array bases{
        job->parcel != nullptr ? job->parcel->data() : job->payload.data(),
        reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(job->region->bytes) +
                                     static_cast<std::uintptr_t>(job->offset)),
        job->planned.indices.data()};
    const Routine& routine = *job->planned.routine;
    const bool here = hub().is_solo() && !job->planned.reduces && job->planned.bytes <= allowance;
    if (here) allowance -= job->planned.bytes;
    if (std::optional<Status> status = here ? routine.run_here(bases) : std::nullopt) {
      finished.emplace_back(job.get(), std::move(*status));
      // The client can go on with a large one while the next runs.
      if (job->parcel != nullptr) report();
      continue;
    }
    const Event event = routine.run(bases, nullptr, 0);
    if (std::optional<Status> status = event.poll()) {
      finished.emplace_back(job.get(), std::move(*status));
      continue;
    }
    if (on_host(hub()[job->region->memory].kind)) hub().lend_a_hand(event);
    event.then_at_once([this, self = shared_from_this(), alive = hub().shared_from_this(),
                        job](const Status& status) {
      const Hub::Entry entry(hub());
      finish(*job, status);
    });
  }
  if (!finished.empty()) report();
}

void Guest::finish(Job& job, const Status& status) {
  --hub().running;
  --job.region->running;
  running_weight_ -= job.weight;
  estate_.exports.review(*job.region);
  if (job.parcel != nullptr) job.parcel->busy = false;
  if (severed_) {
    parcels_.erase(job.parcel_number);
    estate_.parcels.serve();
  } else if (status.ok()) {
    reply({.request = job.request, .data = job.gets ? job.payload : Bytes()});
  } else {
    refuse(job.request, status.message());
  }
}

bool Guest::on_tick(Clock::duration elapsed) {
  const bool hoards = !parcels_.empty() && running_weight_ == 0 && estate_.parcels.is_crowded();
  hoarding_for_ = hoards ? hoarding_for_ + elapsed : Clock::duration();
  if (hoarding_for_ >= hub().options().deadline) end("it kept parcels that others wait for");
  // An idle client's death shows only when it is asked.
  return hub().session_count() > kMostSessions / 2;
}

void Guest::on_severed(bool cut_off) {
  severed_ = true;
  std::erase_if(parcels_, [](const auto& entry) { return !entry.second.busy; });
  estate_.parcels.serve();
  for (const auto& [serial, region] : std::exchange(regions_, {})) {
    const bool mapped = region->holders.extract(this).mapped() && peers_ending() != Ending::died;
    if (mapped || !cut_off) {
      region->leak = {Code::peer_error,
                      "a revoked region may still be reached: a peer that had it mapped, or was "
                      "stopped inside a copy, was lost"};
    }
    estate_.exports.review(*region);
  }
}

}  // namespace ferry::fabric
