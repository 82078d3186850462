#include "channels/fabric/client/run_queue.h"

#include <algorithm>

namespace ferry::fabric {

void RunQueue::push(const Run& run) {
  waiting_.push_back(run);
  bytes_ += std::ssize(run.local);
  ++count_;
  session_.hub().activate(session_);
}

Rma RunQueue::gather(Flight& flight, std::int64_t most_bytes) const {
  const fi_info& info = session_.hub().provider().info();
  const std::size_t most_local = std::min(Rma::kMostRuns, info.tx_attr->iov_limit);
  const std::size_t most_remote = std::min(Rma::kMostRuns, session_.link().most_remote_runs());
  most_bytes = std::min<std::size_t>(most_bytes, info.ep_attr->max_msg_size);
  Rma rma{.writes = waiting_[0].writes, .device = waiting_[0].device, .cookie = &flight};
  for (const Run& run : waiting_) {
    const bool first = flight.bytes == 0;
    const bool joins_local =
        !first && static_cast<std::byte*>(rma.local.back().iov_base) + rma.local.back().iov_len ==
                      run.local.data();
    const bool joins_remote = !first && rma.remote.back().key == run.remote.key &&
                              rma.remote.back().addr + rma.remote.back().len == run.remote.base;
    if (!first && (run.writes != rma.writes || run.device != rma.device ||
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
  }
  return rma;
}

bool RunQueue::pump(bool brief) {
  if (waiting_.empty()) return false;
  Link& link = session_.link();
  std::int64_t budget = !link.copies_at_once() ? INT64_MAX
                        : brief                ? kTuning.at_once_bytes
                                               : kTuning.operation_bytes;
  bool worked = false;
  while (session_.is_open() && !waiting_.empty() && std::ssize(waiting_[0].local) <= budget) {
    Flight& flight = flights_.emplace_front();
    flight.self = flights_.begin();
    const Link::Start start = link.start(gather(flight, std::min(budget, kTuning.operation_bytes)));
    if (start == Link::Start::later) {
      flights_.pop_front();
      break;
    }
    session_.hub().count_command();
    worked = true;
    budget -= flight.bytes;
    waiting_.erase(waiting_.begin(), waiting_.begin() + std::ssize(flight.pieces));
    if (start == Link::Start::done) on_operation_done(&flight);
  }
  if (!waiting_.empty()) session_.hub().activate(session_);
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
