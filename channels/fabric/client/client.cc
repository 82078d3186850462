#include "channels/fabric/client/client.h"

#include "channels/fabric/client/errand.h"

namespace ferry::fabric {

void Client::connect(const Contact& owner) {
  attempt([&] { adopt(hub().transport().connect(owner)); });
  hub().activate(*this);
}

Status Client::status_of(const Reply& reply) {
  if (reply.verdict == Reply::Verdict::done) return {};
  return {Code::peer_error, "the owner refused: " + reply.reason};
}

void Client::attach(const std::shared_ptr<Import>& region, bool would_map) {
  region->granted = false;
  region->failure = failure();
  region->client = is_open() ? this : nullptr;
  if (!is_open()) return;
  regions_[region->serial()] = region;
  chores_.emplace_back([this, region, would_map] {
    ask(AttachRegion{.key = region->ticket.key, .would_map = would_map}, 0,
        [this, region](const Reply& reply) { on_grant(*region, reply); });
  });
  hub().activate(*this);
}

void Client::on_grant(Import& region, const Reply& reply) {
  if (reply.verdict == Reply::Verdict::done) {
    const auto grant = Reader(reply.data).read_last<Grant>();
    require(grant.ipc.empty() || grant.ipc.size() == sizeof(IpcHandle), "a mapping is malformed");
    region.ticket.size = std::clamp<std::int64_t>(grant.size, 0, region.ticket.size);
    region.ticket.writable &= grant.writable;
    region.rma = grant.rma;
    region.ipc.reset();
    if (!grant.ipc.empty()) std::ranges::copy(grant.ipc, region.ipc.emplace().begin());
    region.granted = true;
    review(region);
  } else {
    region.failure = status_of(reply);
    region.client = nullptr;
    regions_.erase(region.serial());
  }
  requeue_ungranted();
}

void Client::requeue_ungranted() {
  for (; !ungranted_.empty(); ungranted_.pop_back()) {
    (ungranted_.back()->is_urgent() ? urgent_ : line_).push_front(ungranted_.back());
  }
}

void Client::review(Import& region) {
  const bool wanted = region.failure.ok() && region.buffers != 0;
  if (region.client != this || !region.granted || wanted || region.pieces + region.mappings != 0) {
    return;
  }
  post(Detach{region.serial()});
  region.client = nullptr;
  regions_.erase(region.serial());
}

void Client::signal(const Key& key, std::optional<std::string> outcome, Promise promise) {
  if (!is_open()) return promise ? hub().keep(std::move(promise), failure()) : void();
  const auto place = promise ? announcements_.insert(announcements_.end(), std::move(promise))
                             : announcements_.end();
  chores_.emplace_back([this, place, record = Signal{0, key, hub().engine(), std::move(outcome)}] {
    ask(record, record.outcome ? std::ssize(*record.outcome) : 0,
        [this, place](const Reply& reply) {
          if (place == announcements_.end()) return;
          hub().keep(std::move(*place), status_of(reply));
          announcements_.erase(place);
        });
  });
  hub().activate(*this);
}

void Client::queue(Errand& errand) {
  (errand.is_urgent() ? urgent_ : line_).push_back(&errand);
  hub().activate(*this);
}

void Client::on_room() {
  if (has_line() || !chores_.empty()) hub().activate(*this);
}

bool Client::copy_at_once(const Import& region, std::int64_t offset, std::span<std::byte> local,
                          bool gets) {
  if (!region.granted || !region.rma || !link().copies_at_once() ||
      !region.permits(offset, std::ssize(local), gets)) {
    return false;
  }
  if (link().pass({region.serial(), offset, std::ssize(local), gets}, local)) return true;
  const Rma rma{.writes = !gets,
                .local = {{local.data(), local.size()}},
                .remote = {{region.rma->base + offset, local.size(), region.rma->key}}};
  bool done = false;
  attempt([&] { done = link().start(rma) == Link::Start::done; });
  return done;
}

void Client::on_record(const Record& record) {
  if (const auto* revoke = std::get_if<Revoke>(&record)) {
    const auto found = regions_.find(revoke->region);
    if (found == regions_.end()) return;
    const std::shared_ptr<Import> region = found->second;
    region->failure = {Code::peer_error, "the owner has revoked the region"};
    return review(*region);
  }
  const auto* reply = std::get_if<Reply>(&record);
  require(reply != nullptr, "an owner spoke as a client");
  const auto open = open_.extract(reply->request);
  require(!open.empty(), "it replied to no request");
  weight_ -= open.mapped().second;
  open.mapped().first(*reply);
  on_room();
}

void Client::on_rma_done(void* cookie) {
  attempt([&] { carrier_.runs().on_operation_done(cookie); });
}

bool Client::work(bool brief) {
  bool worked = false;
  for (; !chores_.empty() && has_room(); chores_.pop_front(), worked = true) chores_.front()();
  while (is_open() && has_room() && carrier_.has_room() && has_line()) {
    std::deque<Errand*>& line = urgent_.empty() ? line_ : urgent_;
    Errand* errand = line.front();
    line.pop_front();
    errand->take_turn(*this);
    worked = true;
  }
  // The owner starts on these requests while this thread copies.
  worked |= is_open() && flush();
  return (is_open() && carrier_.runs().pump(brief)) || worked;
}

bool Client::on_tick(Clock::duration elapsed) {
  carrier_.tick(elapsed);
  if (carrier_.runs().tick(elapsed) >= hub().options().deadline) {
    end("it was silent to RMA for " + std::to_string(hub().options().deadline.count()) + " ms");
  }
  return !open_.empty();
}

void Client::on_ended() {
  for (const auto& [serial, region] : regions_) {
    if (region->failure.ok()) region->failure = failure();
    region->client = nullptr;
  }
}

void Client::on_severed(bool /*cut_off*/) {
  open_.clear();
  chores_.clear();
  regions_.clear();
  carrier_.fail_all(failure());
  for (Promise& promise : announcements_) hub().keep(std::move(promise), failure());
  announcements_.clear();
  requeue_ungranted();
  for (std::deque<Errand*>* line : {&urgent_, &line_}) {
    for (Errand* errand : std::exchange(*line, {})) errand->take_turn(*this);
  }
}

}  // namespace ferry::fabric
