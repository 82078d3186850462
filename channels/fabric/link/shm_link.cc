#include "channels/fabric/link/shm_link.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "ferry/channel/failure.h"
#include "ferry/detail/spin_lock.h"

namespace ferry::fabric {
namespace {

/// Each direct copy leaves a note in the target's queue, which holds 1,024.
constexpr unsigned kCopiesBetweenMail = 384;
/// For how long a copy waits for a peer that wants its turn. A long one also waits for the peer to
/// wake and read its mail, or the two would never work at the same time.
constexpr std::chrono::microseconds kYield{10};
constexpr std::chrono::microseconds kLongYield{60};
constexpr std::size_t kLongCopyBytes = 64 << 10;
/// An owner that is awake may be busy, and waiting for it in vain doubles a small copy's time.
constexpr unsigned kSkippedAfterAMiss = 8;
/// A turn that is not for a long copy ends within this many pauses.
constexpr int kTries = 32;
/// A process cannot be stopped inside a copy, so one that pulls for longer is before or after it.
constexpr std::chrono::milliseconds kLongestPull{500};

}  // namespace

class ShmLink::Turn {
 public:
  explicit Turn(ShmLink& link) : link_(link) {
    std::atomic<bool>& taken = link.board_->turn_taken;
    for (int tries = 0; tries < kTries && !held_; ++tries) {
      held_ = !taken.load(std::memory_order_relaxed) && !taken.exchange(true);
      if (!held_) detail::relax();
    }
    std::atomic<bool>& wants = link.mine().wants_turn;
    if (wants.load(std::memory_order_relaxed) == held_) wants.store(!held_);
  }
  ~Turn() {
    if (!held_) return;
    link_.board_->turn_taken.store(false);
    if (leaves_mail_) {
      link_.mine().core.store(sched_getcpu(), std::memory_order_relaxed);
      link_.theirs().mail.fetch_add(1);
    }
    if (leaves_mail_ || link_.theirs().wants_turn.load()) link_.wake_peer();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  bool held() const { return held_; }
  /// A peer that closes waits for this turn to end, and every later one sees that it has closed.
  bool reaches_peer() const { return held_ && link_.theirs().ending.load() == 0; }
  void leave_mail() { leaves_mail_ = true; }

 private:
  ShmLink& link_;
  bool held_ = false;
  bool leaves_mail_ = false;
};

ShmLink::ShmLink(const Provider& provider, LocalSocket socket, Role role, Roster& roster)
    : provider_(provider),
      socket_(std::move(socket)),
      role_(role),
      peer_process_(socket_.peer()),
      same_process_(peer_process_ == getpid()),
      roster_(roster) {
  if (role == kClient) {
    const Descriptor file(succeed(memfd_create("ferry", MFD_CLOEXEC), "make a shared page"));
    succeed(ftruncate(file.number(), sizeof(Board)), "make a shared page");
    map_board(file);
    board_->version = kWireVersion;
    board_->link = id_ = random_number();
    open_endpoint();
    socket_.send_file(file);
  }
  std::list<ShmLink*> self{this};
  epoll_event event{.events = EPOLLIN, .data = {.ptr = this}};
  succeed(epoll_ctl(roster.sockets.number(), EPOLL_CTL_ADD, socket_.number(), &event),
          "watch a socket");
  place_ = self.begin();
  roster.links.splice(roster.links.end(), self);
}

ShmLink::~ShmLink() {
  stop_watching();
  roster_.links.erase(place_);
}

/// Closing the socket would not do that while a forked child has a copy of it.
void ShmLink::stop_watching() const {
  epoll_ctl(roster_.sockets.number(), EPOLL_CTL_DEL, socket_.number(), nullptr);
}

std::string ShmLink::endpoint_name(Role role) const {
  return name_after(id_) + (role == kClient ? "-c" : "-o");
}

void ShmLink::map_board(const Descriptor& file) {
  struct stat status {};
  succeed(fstat(file.number(), &status), "examine a shared page");
  require(status.st_size == sizeof(Board), "it sent a greeting of another version");
  pages_ = std::make_shared<Pages>(sizeof(Board), file.number());
  board_ = reinterpret_cast<Board*>(pages_->data());
  mine().asleep.store(true);
}

void ShmLink::open_endpoint() {
  endpoint_.emplace(provider_, "fi_ns://" + endpoint_name(role_));
  for (Receive& receive : receives_) {
    receive.registration = provider_.enroll_local(receive.bytes.data(), receive.bytes.size(),
                                                  FI_RECV, endpoint_->handle());
    unposted_.push_back(&receive);
  }
}

void ShmLink::meet_peer() {
  const std::string name = "fi_ns://" + endpoint_name(role_ == kClient ? kOwner : kClient);
  peer_ = endpoint_->insert(std::as_bytes(std::span(name.c_str(), name.size() + 1)));
}

void ShmLink::greet() {
  const std::optional<Descriptor> file = socket_.receive_file();
  if (!file) return;
  map_board(*file);
  require(board_->version == kWireVersion, "it sent a greeting of another version");
  id_ = board_->link;
  Turn turn(*this);
  require(turn.reaches_peer(), "it left before it was greeted");
  open_endpoint();
  // The client meets its peer first, since the provider then asks whether that one may copy.
  probe_target_ =
      provider_.enroll(&probed_bytes_, sizeof probed_bytes_, FI_REMOTE_READ, endpoint_->handle());
  board_->probe = probe_target_.key;
  board_->accepted.store(true);
  turn.leave_mail();
}

/// A read that finishes while the owner cannot run was made by this process alone.
void ShmLink::probe() {
  Operation& operation = operations_.emplace_back();
  operation.rma = {.local = {{&probed_bytes_, sizeof probed_bytes_}},
                   .remote = {{board_->probe.base, sizeof probed_bytes_, board_->probe.key}}};
  probed_ = endpoint_->start(operation, *peer_, false);
  probed_ ? collect() : operations_.pop_back();
  direct_ = probed_ && operations_.empty();
  remove_files();
}

/// Once both ends have mapped them, the files would only be litter after a crash.
void ShmLink::remove_files() const {
  for (const Role role : {kClient, kOwner}) shm_unlink(endpoint_name(role).c_str());
}

void ShmLink::wake_peer() {
  if (theirs().asleep.load() && theirs().asleep.exchange(false)) socket_.ring();
}

std::size_t ShmLink::send(Bytes bytes) {
  if (!peer_) return 0;
  Turn turn(*this);
  if (!turn.reaches_peer()) return 0;
  turn.leave_mail();
  const std::size_t most = std::min(sizeof Receive::bytes, provider_.info().tx_attr->inject_size);
  std::size_t sent = 0;
  while (sent < bytes.size()) {
    const Bytes message = bytes.subspan(sent, std::min(bytes.size() - sent, most));
    if (!endpoint_->inject(message, *peer_)) break;
    sent += message.size();
  }
  return sent;
}

bool ShmLink::yields_turn(const Rma& rma) {
  const bool is_long = rma.remote[0].len >= kLongCopyBytes;
  if (theirs().wants_turn.load() ||
      (is_long && theirs().mail.load() != theirs().mail_seen.load())) {
    const Clock::time_point now = Clock::now();
    if (yield_until_ == Clock::time_point()) yield_until_ = now + (is_long ? kLongYield : kYield);
    if (now < yield_until_) return true;
  }
  yield_until_ = {};
  return false;
}

bool ShmLink::pass(const Reach& reach, std::span<std::byte> local) {
  if (local.size() > Hatch::kMostBytes || theirs().asleep.load(std::memory_order_relaxed)) {
    return false;
  }
  if (passes_to_skip_ != 0) {
    --passes_to_skip_;
    return false;
  }
  if (board_->hatch.pass(reach, local)) return true;
  passes_to_skip_ = kSkippedAfterAMiss;
  return false;
}

Link::Start ShmLink::start(const Rma& rma) {
  if (!probed_ || peer_gone_ || board_->hatch.is_taken() || yields_turn(rma)) return Start::later;
  Turn turn(*this);
  if (!turn.reaches_peer()) return Start::later;
  std::list<Operation> one(1);
  one.front().rma = rma;
  const bool started = endpoint_->start(one.front(), *peer_, !direct_);
  if (!started || !direct_ || ++unannounced_copies_ % kCopiesBetweenMail == 0) turn.leave_mail();
  if (!started) return Start::later;
  operations_.splice(operations_.end(), one);
  if (!direct_) return Start::posted;
  collect();
  require(operations_.empty(), "the provider left a direct copy unfinished");
  done_.clear();
  return Start::done;
}

void ShmLink::offer(std::size_t number, std::span<const iovec> runs) {
  std::ranges::copy(runs, board_->offers.at(number).begin());
}

bool ShmLink::pull(std::size_t number, std::span<const iovec> into) {
  ssize_t missing = 0;
  for (const iovec& run : into) missing += static_cast<ssize_t>(run.iov_len);
  board_->pulling.store(true);
  if (!peer_gone_) {
    missing -= process_vm_readv(peer_process_, into.data(), into.size(),
                                board_->offers.at(number).data(), into.size(), 0);
  }
  board_->pulling.store(false);
  return missing == 0;
}

void ShmLink::collect() {
  for (bool more = true; more;) {
    while (!unposted_.empty() &&
           endpoint_->receive(unposted_.back()->bytes, unposted_.back()->registration,
                              *unposted_.back())) {
      unposted_.pop_back();
    }
    const std::span<const Completion> completions = endpoint_->poll();
    for (const Completion& completion : completions) {
      // The provider reports a direct copy that failed as a success of nothing.
      provider_.library().check(completion.context != nullptr ? -completion.error : -FI_EIO,
                                "a copy");
      const auto operation = std::ranges::find(operations_, completion.context,
                                               [](Operation& each) -> Context* { return &each; });
      if (operation != operations_.end()) {
        if (operation->rma.cookie != nullptr) done_.push_back(operation->rma.cookie);
        operations_.erase(operation);
      } else {
        auto* receive = static_cast<Receive*>(completion.context);
        inbox_.insert(inbox_.end(), receive->bytes.begin(),
                      receive->bytes.begin() + completion.length);
        unposted_.push_back(receive);
      }
    }
    // Messages wait inside the provider only when it has run out of receives.
    more = completions.size() >= receives_.size();
  }
}

bool ShmLink::exchange() {
  const std::uint32_t mail = mine().mail.load();
  const bool has_mail = mail != mine().mail_seen.load();
  if ((!has_mail && !must_be_polled()) || !board_->accepted.load()) return false;
  roster_.core_was_shared |= role_ == kOwner && has_mail &&
                             theirs().core.load(std::memory_order_relaxed) == sched_getcpu();
  Turn turn(*this);
  if (!turn.reaches_peer()) return false;
  mine().mail_seen.store(mail, std::memory_order_relaxed);
  if (!peer_) meet_peer();
  collect();
  connected_ |= role_ == kClient && !inbox_.empty();
  if (connected_ && !probed_) probe();
  // Without direct copies, the two ends pass the data along in turns.
  if (must_be_polled()) turn.leave_mail();
  return has_mail;
}

void ShmLink::deliver() {
  for (void* cookie : std::exchange(done_, {})) {
    if (!closed_) listener_->on_rma_done(cookie);
  }
  delivering_.clear();
  delivering_.swap(inbox_);
  if (!closed_ && !delivering_.empty()) listener_->on_bytes(delivering_);
}

void ShmLink::finish() {
  const auto ending = static_cast<Ending>(theirs().ending.load());
  // The last messages lie in this end's memory. Anything else may lead into the other end's, which
  // within one process has been unmapped.
  if (peer_ && (!same_process_ || (role_ == kClient && operations_.empty()))) {
    if (const Turn turn(*this); turn.held()) collect();
    deliver();
  }
  if (closed_) return;
  if (ending == Ending::graceful) return listener_->on_end(ending, kPeerShutDown);
  ending == Ending::broken ? listener_->on_end(ending, kPeerGaveUp)
                           : listener_->on_end(Ending::died, "its process has ended");
}

bool ShmLink::poll() noexcept {
  if (closed_ || board_ == nullptr) return false;
  try {
    if (peer_gone_ || theirs().ending.load() != 0) {
      finish();
      return true;
    }
    const bool served = role_ == kOwner && board_->hatch.serve(*listener_);
    const bool had_mail = exchange();
    if (inbox_.empty() && done_.empty()) return served || had_mail;
    deliver();
  } catch (...) {
    listener_->on_end(Ending::broken, current_failure().message());
  }
  return true;
}

void ShmLink::on_readable() noexcept {
  if (board_ != nullptr || closed_) {
    peer_gone_ = !socket_.answer();
    if (peer_gone_) stop_watching();
    return;
  }
  try {
    greet();
  } catch (...) {
    listener_->on_end(Ending::broken, current_failure().message());
  }
}

bool ShmLink::prepare_to_sleep() noexcept {
  if (closed_ || board_ == nullptr) return true;
  mine().asleep.store(true);
  const bool may_collect =
      mine().mail.load() != mine().mail_seen.load() && !board_->turn_taken.load();
  return !may_collect && inbox_.empty();
}

void ShmLink::close(Ending ending) noexcept {
  closed_ = true;
  closed_at_ = Clock::now();
  if (board_ != nullptr) {
    if (role_ == kClient) board_->offers = {};
    mine().ending.store(static_cast<std::uint8_t>(ending));
    remove_files();
  }
  socket_.hang_up();
}

bool ShmLink::severed() noexcept {
  if (board_ == nullptr || peer_gone_) return true;
  if (board_->pulling.load() && Clock::now() < closed_at_ + kLongestPull) return false;
  // In its turn an owner touches only what is shared, which within one process must stay mapped.
  return !board_->turn_taken.load() || (role_ == kClient && !same_process_);
}

}  // namespace ferry::fabric
