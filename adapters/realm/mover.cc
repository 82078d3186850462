#include "adapters/realm/mover.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "adapters/realm/translation/instance.h"

namespace ferry::realm {
namespace {

std::size_t number_of(Kind kind) { return static_cast<std::size_t>(kind); }

}  // namespace

void Mover::start(std::vector<Request> requests) {
  Domain domain;
  try {
    if (requests.size() == 1 && reader_.suits_realm(requests[0]) &&
        hand_back(requests[0], "its instances have many small pieces")) {
      return;
    }
    domain = reader_.domain_of(requests[0]);
  } catch (const Error& error) {
    return fail(requests, error.status());
  }
  if (domain.bounds().empty()) {
    for (const Request& request : requests) request.finish();
    return;
  }
  for (Group& group : join(std::move(requests), domain)) submit(std::move(group), domain);
}

std::vector<Mover::Group> Mover::join(std::vector<Request> requests, const Domain& domain) {
  std::vector<Group> groups;
  for (Request& request : requests) {
    try {
      Move move = reader_.move_of(request, domain);
      const auto found = std::ranges::find_if(
          groups, [&](const Group& group) { return can_join(group.moves[0], move); });
      Group& group = found != groups.end() ? *found : groups.emplace_back();
      group.moves.push_back(std::move(move));
      group.requests.push_back(std::move(request));
    } catch (const Error& error) {
      fail({&request, 1}, error.status());
    }
  }
  return groups;
}

void Mover::submit(Group group, const Domain& domain) {
  Event event;
  std::uint64_t bytes = 0;
  try {
    Transfer transfer = transfer_of(group.moves, domain);
    transfer.priority = group.requests[0].priority;
    bytes = domain.volume() * bytes_a_point(transfer.to.view());
    event = engine_.submit(transfer);
  } catch (const Error& error) {
    return fail(group.requests, error.status());
  }
  if (const std::optional<Status> status = event.poll()) {
    return conclude(group.requests, bytes, *status);
  }
  event.then([this, requests = std::move(group.requests), bytes](const Status& status) {
    conclude(requests, bytes, status);
  });
}

void Mover::conclude(std::span<const Request> requests, std::uint64_t bytes, const Status& status) {
  if (!status.ok()) return fail(requests, status);
  const std::size_t kind = number_of(requests[0].kind());
  moved_[kind].fetch_add(1, std::memory_order_relaxed);
  bytes_.fetch_add(bytes, std::memory_order_relaxed);
  if (log_.want_debug()) {
    log_.debug() << "moved " << kKindNames[kind] << ": bytes=" << bytes
                 << " event=" << requests[0].operation->get_finish_event();
  }
  for (const Request& request : requests) request.finish();
}

bool Mover::hand_back(const Request& request, std::string_view why) {
  // Once Realm has it, the operation may end at any moment.
  const Realm::Event event = request.operation->get_finish_event();
  handed_back_.fetch_add(1, std::memory_order_relaxed);
  if (!request.hand_on()) {
    handed_back_.fetch_sub(1, std::memory_order_relaxed);
    return false;
  }
  log_.info() << "handed back " << kKindNames[number_of(request.kind())] << ": event=" << event
              << ": " << why;
  return true;
}

void Mover::fail(std::span<const Request> requests, const Status& status) {
  for (const Request& request : requests) {
    if (!status.destination_unspecified() && hand_back(request, status.message())) continue;
    // As Realm's own channels do: its callers do not expect a transfer that has begun to fail.
    log_.fatal() << "the " << kKindNames[number_of(request.kind())] << " of event "
                 << request.operation->get_finish_event() << " failed: " << status.message();
    std::abort();
  }
}

Counters Mover::counters() const {
  const auto moved = [&](Kind kind) { return moved_[number_of(kind)].load(); };
  return {.copies = moved(Kind::copy),
          .fills = moved(Kind::fill),
          .reductions = moved(Kind::reduction),
          .gathers = moved(Kind::gather),
          .scatters = moved(Kind::scatter),
          .bytes = bytes_.load(),
          .handed_back = handed_back_.load()};
}

}  // namespace ferry::realm
