#include "channels/fabric/owner/counters.h"

namespace ferry::fabric {

std::shared_ptr<Tally> Counters::add() {
  const Key key{++serials_, random_number()};
  return tallies_[key.serial] = std::make_shared<Tally>(Tally{.key = key});
}

Tally* Counters::find(const Key& key) const {
  const auto found = tallies_.find(key.serial);
  if (found == tallies_.end() || found->second->key.secret != key.secret) return nullptr;
  return found->second.get();
}

void Counters::remove(Tally& tally) {
  for (auto& [count, promise] : tally.waiters) hub_.drop_later(std::move(promise));
  tally.waiters.clear();
  tally.senders.clear();
  if (tally.failure.ok()) tally.failure = {Code::cancelled, "the counter's engine has shut down"};
  awaited_.erase(&tally);
  tallies_.erase(std::uint64_t{tally.key.serial});
}

void Counters::watch(Tally& tally, std::uint64_t engine, std::shared_ptr<Session> session) {
  if (const auto known = tally.senders.find(engine);
      known != tally.senders.end() && known->second == session) {
    return;
  }
  check_senders(tally);
  tally.senders[engine] = std::move(session);
  tally.deserted_for.reset();
}

void Counters::count(Tally& tally, const std::string& outcome) {
  if (!outcome.empty()) fail(tally, outcome);
  if (!tally.failure.ok()) return;
  ++tally.value;
  while (!tally.waiters.empty() && tally.waiters.begin()->first <= tally.value) {
    hub_.keep(std::move(tally.waiters.extract(tally.waiters.begin()).mapped()));
  }
}

Event Counters::reached(Tally& tally, std::uint64_t count) {
  if (tally.value >= count) return {};
  Promise promise = hub_.promise();
  Event event = promise->event();
  if (tally.failure.ok()) {
    awaited_.insert(&tally);
    tally.waiters.emplace(count, std::move(promise));
  } else {
    hub_.keep(std::move(promise), tally.failure);
  }
  return event;
}

void Counters::fail(Tally& tally, const std::string& reason) {
  if (!tally.failure.ok()) return;
  tally.failure = {Code::peer_error,
                   "the counter stopped at " + std::to_string(tally.value) + ": " + reason};
  for (auto& [count, promise] : tally.waiters) hub_.keep(std::move(promise), tally.failure);
  tally.waiters.clear();
}

void Counters::check_senders(Tally& tally) {
  const std::size_t ended = std::erase_if(tally.senders, [&](const auto& sender) {
    const Session* session = sender.second.get();
    if (session == nullptr || session->is_open()) return false;
    if (session->peers_ending() != Ending::graceful) fail(tally, session->failure().message());
    return true;
  });
  if (ended != 0 && tally.senders.empty()) tally.deserted_for.emplace();
}

void Counters::tick(Clock::duration elapsed) {
  std::erase_if(awaited_, [](const Tally* tally) { return tally->waiters.empty(); });
  for (Tally* tally : awaited_) {
    // One that has yet to import the counter still has a deadline's time to do so.
    if (tally->deserted_for && (*tally->deserted_for += elapsed) >= hub_.options().deadline) {
      fail(*tally, "every sender's engine has shut down");
    }
    check_senders(*tally);
    for (const auto& [engine, session] : tally->senders) {
      if (session) session->expect();
    }
  }
}

void Counters::stop() {
  while (!tallies_.empty()) remove(*std::shared_ptr(tallies_.begin()->second));
}

}  // namespace ferry::fabric
