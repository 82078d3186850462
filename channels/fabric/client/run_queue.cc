#include "channels/fabric/client/run_queue.h"

#include <algorithm>
#include <cstring>

#include "channels/fabric/client/client.h"

namespace ferry::fabric {

Link::Start RunQueue::copy(const Run& run) {
  // Past a core's cache, the C library may pick a loop that first fetches each line that it writes.
  constexpr std::size_t kSlice = 256 << 10;
  std::byte* const to = run.writes ? run.mapped : run.local.data();
  const std::byte* const from = run.writes ? run.local.data() : run.mapped;
  for (std::size_t at = 0; at < run.local.size(); at += kSlice) {
    std::memcpy(to + at, from + at, std::min(kSlice, run.local.size() - at));
  }
  return Link::Start::done;
}

void RunQueue::push(const Run& run) {
  waiting_.push_back(run);
  bytes_ += std::ssize(run.local);
  ++count_;
  client_.hub().activate(client_);
}

Rma RunQueue::gather(Flight& flight, std::int64_t most_bytes) const {
  const fi_info& info = client_.hub().provider().info();
  const std::size_t most_local = std::min(Rma::kMostRuns, info.tx_attr->iov_limit);
  const std::size_t most_remote = std::min(Rma::kMostRuns, client_.link().most_remote_runs());
  most_bytes = std::min<std::size_t>(most_bytes, info.ep_attr->max_msg_size);
  Rma rma{.writes = waiting_[0].writes, .device = waiting_[0].device, .cookie = &flight};
  for (const Run& run : waiting_) {
    const bool first = flight.bytes == 0;
    const bool joins_local =
        !first && static_cast<std::byte*>(rma.local.back().iov_base) + rma.local.back().iov_len ==
                      run.local.data();
    const bool joins_remote = !first && rma.remote.back().key == run.remote.key &&
                              rma.remote.back().addr + rma.remote.back().len == run.remote.base;
    if (!first && (run.mapped != nullptr || run.writes != rma.writes || run.device != rma.device ||
                   flight.bytes + std::ssize(run.local) > most_bytes ||
                   (!joins_local && rma.local.size() >= most_local) ||
                   (!joins_remote && rma.remote.size() >= most_remote))) {
      break;
    }
    if (!joins_local) rma.local.push_back({run.local.data(), 0});
    if (!joins_remote) rma.remote.push_back({run.remote.base, 0, run.remote.key});
    rma.local.back().iov_len += run.local.size();
    rma.remote.back().len += run.local.size();
    flight.pieces.push_back(run.piece);
    flight.bytes += std::ssize(run.local);
    if (run.mapped != nullptr) break;
  }
  return rma;
}

RunQueue::Flight& RunQueue::new_flight() {
  Flight& flight = flights_.emplace_front();
  flight.self = flights_.begin();
  return flight;
}

bool RunQueue::offer() {
  if (offers_.empty() || waiting_.empty() || !client_.link().copies_at_once()) return false;
  const Import* region = waiting_[0].piece->region.get();
  Pull pull{.region = region->serial(), .offer = offers_.back()};
  std::vector<iovec> local;
  std::int64_t bytes = 0;
  for (const Run& run : waiting_) {
    if (!run.writes || run.mapped != nullptr || !run.piece->in_bulk ||
        run.piece->region.get() != region || local.size() == Reader::kMostItems ||
        bytes + std::ssize(run.local) > kPayloadBytes) {
      break;
    }
    local.push_back({run.local.data(), run.local.size()});
    pull.runs.push_back({run.piece->offset, std::ssize(run.local)});
    bytes += std::ssize(run.local);
  }
  if (local.empty()) return false;

  std::vector runs(waiting_.begin(), waiting_.begin() + std::ssize(local));
  waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(local));
  offers_.pop_back();
  Flight& flight = new_flight();
  flight.bytes = bytes;
  for (const Run& run : runs) flight.pieces.push_back(run.piece);
  client_.link().offer(pull.offer, local);
  client_.ask(pull, 0, [this, &flight, number = pull.offer, runs](const Reply& reply) {
    if (reply.verdict == Reply::Verdict::done) {
      offers_.push_back(number);
      on_operation_done(&flight);
    } else {
      flights_.erase(flight.self);
      waiting_.insert(waiting_.begin(), runs.begin(), runs.end());
    }
    client_.hub().activate(client_);
  });
  return true;
}

bool RunQueue::pump(bool brief) {
  bool worked = false;
  while (offer()) worked = true;
  // The owner should hear of its share before this thread starts on its own.
  if (worked) client_.hub().activate(client_);
  if (worked || waiting_.empty()) return worked;
  Link& link = client_.link();
  const bool copies = link.copies_at_once() || waiting_[0].mapped != nullptr;
  std::int64_t budget = !copies ? INT64_MAX
                        : brief ? kTuning.at_once_bytes
                                : kTuning.operation_bytes;
  std::int64_t copied = 0;
  while (client_.is_open() && !waiting_.empty() && std::ssize(waiting_[0].local) <= budget) {
    Flight& flight = new_flight();
    const Rma rma = gather(flight, std::min(budget, kTuning.operation_bytes));
    const Link::Start start = waiting_[0].mapped != nullptr ? copy(waiting_[0]) : link.start(rma);
    if (start == Link::Start::later) {
      flights_.pop_front();
      break;
    }
    client_.hub().count_command();
    worked = true;
    const std::int64_t bytes = flight.bytes;
    budget -= bytes;
    waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(flight.pieces));
    if (start != Link::Start::done) continue;
    on_operation_done(&flight);
    copied += bytes;
    // The owner should start on what is unsent before the next copy.
    if (client_.unsent_bytes() != 0 || copied >= kTuning.bytes_between_polls) break;
  }
  if (!waiting_.empty()) client_.hub().activate(client_);
  return worked;
}

void RunQueue::on_operation_done(void* cookie) {
  const Flight flight = std::move(*static_cast<Flight*>(cookie));
  flights_.erase(flight.self);
  bytes_ -= flight.bytes;
  count_ -= flight.pieces.size();
  stalled_for_.reset();
  for (Piece* piece : flight.pieces) {
    if (--piece->runs_under_way == 0) done_(*piece);
  }
}

Clock::duration RunQueue::tick(Clock::duration elapsed) {
  if (count_ == 0) return {};
  return *(stalled_for_ = stalled_for_ ? *stalled_for_ + elapsed : Clock::duration());
}

void RunQueue::clear() {
  waiting_.clear();
  flights_.clear();
}

}  // namespace ferry::fabric
