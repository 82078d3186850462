#include "channels/fabric/client/errand.h"

#include "channels/fabric/client/client.h"
#include "ferry/channel/failure.h"

namespace ferry::fabric {

Errand::Errand(Errands& all, Task& task, bool urgent)
    : all_(all), task_(task), urgent_(urgent), cutter_(task, all.bench_) {}

void Errand::fail(const Status& status) {
  if (task_.status.ok()) task_.status = status;
}

void Errand::cut() noexcept {
  try {
    cutter_.cut(ready_);
  } catch (...) {
    fail(current_failure());
  }
}

void Errand::advance(Client* last) noexcept {
  while (task_.status.ok() && !(ready_.empty() && cutter_.done())) {
    if (ready_.empty() && cutter_.in_order() && under_way_ != 0) return;
    // What waits in line holds no more than one tile, and no indices if that can be helped.
    const std::shared_ptr<Import> region =
        ready_.empty() ? cutter_.likely_region() : ready_.front().region;
    Client* line = region && region->is_usable() ? region->client : nullptr;
    if (line == nullptr && ready_.empty() && last != nullptr && last->is_open()) line = last;
    if (line != nullptr) {
      in_line_ = true;
      return line->queue(*this);
    }
    if (ready_.empty()) {
      cut();
    } else {
      fail(region->failure.ok() ? Status(Code::invalid_argument, "the region's buffer was dropped")
                                : region->failure);
    }
  }
  if (under_way_ == 0) all_.finished_.splice(all_.finished_.end(), all_.errands_, self_);
}

void Errand::take_turn(Client& client) noexcept {
  if (task_.status.ok() && ready_.empty()) {
    const std::shared_ptr<Import> region = cutter_.likely_region();
    if (region && region->is_usable() && region->client == &client && !region->granted) {
      return client.queue_until_granted(*this);
    }
    cut();
  }
  if (task_.status.ok() && !ready_.empty()) {
    const Import& region = *ready_.front().region;
    if (region.is_usable() && region.client == &client) {
      if (!region.granted) return client.queue_until_granted(*this);
      ready_.front().errand = this;
      ++under_way_;
      client.carry(ready_);
    }
  }
  in_line_ = false;
  advance(&client);
}

void Errand::on_piece_done(const Status& status) noexcept {
  fail(status);
  --under_way_;
  if (!in_line_) advance();
}

void Errands::start(std::span<Task* const> tasks, bool urgent) {
  std::list<Errand> made;
  for (Task* task : tasks) made.emplace_back(*this, *task, urgent);
  while (!made.empty()) {
    errands_.splice(errands_.end(), made, made.begin());
    Errand& errand = errands_.back();
    errand.self_ = std::prev(errands_.end());
    errand.advance();
  }
}

void Errands::collect(std::vector<Task*>& finished) {
  for (; !finished_.empty() && finished.size() < finished.capacity(); finished_.pop_front()) {
    finished.push_back(&finished_.front().task_);
  }
}

}  // namespace ferry::fabric
