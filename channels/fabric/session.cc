#include "channels/fabric/session.h"

#include "ferry/channel/failure.h"

namespace ferry::fabric {

void Session::adopt(std::unique_ptr<Link> link) {
  link_ = std::move(link);
  link_->report_to(*this);
}

void Session::post(const Record& record) {
  attempt([&] {
    append(outbox_, record);
    hub_.activate(*this);
  });
}

void Session::end(const std::string& reason, Ending ending) noexcept {
  if (!is_open()) return;
  failure_ = {Code::peer_error, "a peer was lost: " + reason};
  if (link_) link_->close(ending);
  on_ended();
  hub_.activate(*this);
}

void Session::end_by_exception() noexcept {
  try {
    throw;
  } catch (const Malformed& error) {
    end(std::string("it broke the protocol: ") + error.what());
  } catch (...) {
    end(current_failure().message());
  }
}

void Session::on_end(Ending ending, const std::string& reason) {
  if (is_open()) peers_ending_ = ending;
  end(reason);
}

void Session::on_bytes(Bytes bytes) {
  heard_ = true;
  attempt([&] {
    parser_.feed(bytes, [&](const Record& record) {
      if (const auto* ping = std::get_if<Ping>(&record)) {
        owes_answer_ |= !ping->answer;
        hub_.activate(*this);
      } else if (is_open()) {
        on_record(record);
      }
    });
  });
  after_records();
}

bool Session::flush() {
  // Anything that is on its way answers a ping.
  if (std::exchange(owes_answer_, false) && outbox_.empty()) append(outbox_, Ping{true});
  if (outbox_.empty()) return false;
  const std::size_t taken = link_->send(Bytes(outbox_).subspan(sent_));
  if (taken != 0) hub_.count_command();
  sent_ += taken;
  if (sent_ >= unsent_bytes()) {
    outbox_.erase(outbox_.begin(), outbox_.begin() + std::exchange(sent_, 0));
  }
  if (!outbox_.empty()) hub_.activate(*this);
  return taken != 0;
}

bool Session::pump(bool brief) noexcept {
  bool worked = false;
  attempt([&] {
    if (brief && gathers()) return hub_.activate(*this);
    worked = work(brief);
    worked |= is_open() && flush();
  });
  if (is_open() || left_) return worked;
  if (brief || (link_ && !link_->severed())) {
    hub_.activate(*this);
    return worked;
  }
  leave(true);
  return true;
}

void Session::abandon() noexcept {
  if (!left_) leave(!link_ || link_->severed());
}

void Session::leave(bool cut_off) noexcept {
  left_ = true;
  link_.reset();
  outbox_ = ByteVector();
  on_severed(cut_off);
  hub_.forget(*this);
}

void Session::tick(Clock::duration elapsed) noexcept {
  attempt([&] {
    const bool owed = on_tick(elapsed) || expected_ || !outbox_.empty();
    expected_ = false;
    if (std::exchange(heard_, false) || !owed) {
      silence_.reset();
      pinged_ = false;
    }
    if (!owed) return;
    silence_ = silence_ ? *silence_ + elapsed : Clock::duration();
    const std::chrono::milliseconds deadline = hub_.options().deadline;
    if (*silence_ >= deadline) {
      end("it was silent for " + std::to_string(deadline.count()) + " ms");
    } else if (*silence_ >= deadline / 8 && !std::exchange(pinged_, true)) {
      post(Ping{});
    }
  });
}

}  // namespace ferry::fabric
