#include "channels/fabric/node.h"

#include <hwloc.h>
#include <sched.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "ferry/detail/spin_lock.h"

namespace ferry::fabric {
namespace {

using namespace std::chrono_literals;

void check(const NetworkOptions& options) {
  if (options.deadline < 1ms || options.deadline > 24h * 365) {
    throw Error(Code::invalid_argument, "`network.deadline` is " +
                                            std::to_string(options.deadline.count()) +
                                            " ms, but must be between 1 ms and a year");
  }
  if (options.message_bytes < kParcelBytes) {
    throw Error(Code::invalid_argument,
                "`network.message_bytes` is " + std::to_string(options.message_bytes) +
                    ", but must be at least " + std::to_string(kParcelBytes));
  }
}

/// Runtimes often make their engine on a pinned thread, whose core a new thread would share.
void place(std::thread& thread, hwloc_topology* topology, std::span<const unsigned> cores) {
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> set(hwloc_bitmap_alloc(),
                                                                      hwloc_bitmap_free);
  if (!set) return;
  for (const unsigned core : cores) hwloc_bitmap_set(set.get(), core);
  if (!cores.empty() || hwloc_get_cpubind(topology, set.get(), HWLOC_CPUBIND_PROCESS) == 0) {
    hwloc_set_thread_cpubind(topology, thread.native_handle(), set.get(), 0);
  }
}

/// Moves the calling thread to another of the cores that it is allowed, if it has one.
void change_core() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
}

}  // namespace

Node::Node(const PluginContext& context)
    : Hub(context),
      remote_{context.first_memory},
      topology_(context.topology),
      cores_(context.options->cores),
      wake_(context.options->wake),
      alarm_(succeed(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an alarm")) {
  check(options_);
  tick_period_ = std::clamp<Clock::duration>(options_.deadline / 16, 5ms, 100ms);
  const Provider& provider = provider_.emplace(options_);
  const auto make = provider.is_shared_memory() ? make_shm_transport : make_network_transport;
  transport_ =
      make(provider, engine_, [this](std::unique_ptr<Link> link) { accept(std::move(link)); });
  const std::string name = provider.name();
  contact_ = {engine_, digest(std::as_bytes(std::span(name))), transport_->name()};
}

void Node::start(std::span<const MemoryInfo> memories) {
  memories_.assign(memories.begin(), memories.end());
  Costs costs = transport_->costs();
  if (is_solo()) costs = solo_costs(costs, provider_->is_tcp(), provider_->is_shared_memory());
  errands_ = std::make_unique<Errands>(
      Workbench{{memories_, remote_, costs, provider_->reaches_devices()}, imports.by_address()});
  if (wake_) return;
  try {
    thread_ = std::thread([this, alive = shared_from_this()] { serve(); });
  } catch (const std::system_error& error) {
    throw Error(Code::out_of_memory, std::string("cannot start a worker: ") + error.what());
  }
  place(thread_, topology_, cores_);
}

void Node::check_running() const {
  if (stopped_) throw Error(Code::cancelled, "the engine has shut down");
}

void Node::accept(std::unique_ptr<Link> link) {
  if (sessions_.size() >= kMostSessions || stopping_.load()) return;
  sessions_.insert(std::make_shared<Guest>(*this, estate, std::move(link)));
}

std::shared_ptr<Client> Node::client_for(const Contact& owner) {
  if (owner.provider != contact_.provider) {
    throw Error(Code::invalid_argument,
                "the peer uses another provider than this engine's, " + provider_->name());
  }
  std::shared_ptr<Client> client = clients_[owner.engine].lock();
  if (client && client->is_open()) return client;
  std::erase_if(clients_, [](const auto& entry) { return entry.second.expired(); });
  clients_[owner.engine] = client = std::make_shared<Client>(*this);
  sessions_.insert(client);
  client->connect(owner);
  return client;
}

void Node::on_activity() {
  if (!std::exchange(asleep_, false) || stopped_) return;
  wake_ ? wake_() : sound_alarm();
}

void Node::sound_alarm() const { eventfd_write(alarm_.number(), 1); }

bool Node::turn(Clock::time_point now) {
  if (stopped_) return false;
  bool worked = transport_->poll(now);
  // The provider moves RMA along without a word, but not without taking time. So does a first poll
  // after a sleep.
  if (!worked) {
    const Clock::time_point after = Clock::now();
    const Clock::duration took = std::min<Clock::duration>(after - now, 8 * usual_poll_ + 1us);
    worked = took > 4 * usual_poll_ + 1us && now - last_poll_ < kTuning.spin;
    usual_poll_ += (took - usual_poll_) / 64;
    last_poll_ = after;
  }
  if (now - last_tick_ >= tick_period_) tick(now);
  worked |= pump_sessions(false);
  if (!active_.empty() && !wake_) on_activity();
  return worked;
}

void Node::tick(Clock::time_point now) {
  // The time for which this process was stopped is not held against its peers.
  const Clock::duration elapsed =
      std::min<Clock::duration>(now - std::exchange(last_tick_, now), 4 * tick_period_);
  estate.exports.tick(elapsed);
  estate.counters.tick(elapsed);
  for (const std::shared_ptr<Session>& session : sessions_) session->tick(elapsed);
}

bool Node::try_turn(const std::function<void()>& and_then) {
  if (!on_own_thread()) attended_.store(true, std::memory_order_relaxed);
  const Entry entry(*this, std::try_to_lock);
  if (!entry) return false;
  const bool worked = turn(Clock::now());
  if (and_then) and_then();
  if (errands_->empty() && stance_.exchange(Stance::near) == Stance::away) sound_alarm();
  return worked;
}

bool Node::help() {
  if (!wake_) {
    if (is_awaited()) try_turn();
    return is_awaited();
  }
  // Nothing would tell a sleeper that a peer has spoken, so it must be polled while one might.
  bool more = true;
  try_turn([&] {
    more = !sessions_.empty() || !estate.exports.empty() || !estate.counters.empty();
    asleep_ = !more;
  });
  return more;
}

void Node::await(const std::function<bool()>& done) {
  const Clock::time_point deadline = Clock::now() + options_.deadline;
  while (true) {
    bool worked = false;
    if (const Entry entry(*this); true) {
      const Clock::time_point now = Clock::now();
      worked = turn(now);
      if (stopped_ || done() || now > deadline) return;
    }
    if (!worked) std::this_thread::sleep_for(50us);
  }
}

void Node::stop() noexcept {
  if (stopping_.exchange(true)) return;
  sound_alarm();
  if (thread_.joinable()) {
    on_own_thread() ? thread_.detach() : thread_.join();
  }
  await([&] {
    return std::ranges::none_of(clients_, [](const auto& entry) {
      const std::shared_ptr<Client> client = entry.second.lock();
      return client && client->is_announcing();
    });
  });
  // A dead peer never takes what is left for it.
  const auto for_a_moment = [&](auto busy) {
    await([&, end = Clock::now() + tick_period_] { return !busy() || Clock::now() > end; });
  };
  for_a_moment([&] { return !active_.empty(); });
  for (bool idle = false; !idle;) await([&] { return idle = running == 0; });
  if (const Entry entry(*this); true) {
    for (const auto& session : sessions_) session->end("this engine shut down", Ending::graceful);
  }
  await([&] { return sessions_.empty(); });
  for_a_moment([&] { return transport_->sending(); });
  shut_down();
}

void Node::shut_down() {
  const Entry entry(*this);
  stopped_ = true;
  while (!sessions_.empty()) std::shared_ptr(*sessions_.begin())->abandon();
  active_.clear();
  estate.counters.stop();
  estate.exports.stop();
  estate.plans.forget_all();
  transport_.reset();
  provider_.reset();
  wake_ = nullptr;
}

void Node::lend_a_hand(const Event& event) {
  if (on_own_thread()) started_.push_back(event);
}

void Node::serve() {
  own_thread_.store(std::this_thread::get_id());
  pthread_setname_np(pthread_self(), "ferry-network");
  Clock::time_point last_work{};
  Clock::time_point last_move{};
  for (Clock::time_point last_yield; !stopping_.load(std::memory_order_relaxed);) {
    // Two pollers would only take the lock, and a core, from each other.
    if (attended_.load(std::memory_order_relaxed)) {
      stand_aside();
      continue;
    }
    const Clock::time_point now = Clock::now();
    bool worked = false;
    if (const Entry entry(*this, std::try_to_lock); entry) {
      asleep_ = false;
      worked = turn(now);
      // The system often wakes a thread on its waker's core, and is slow to part two that poll.
      if (is_solo() && !stopped_ && transport_->shares_a_core() &&
          now - last_move > kTuning.between_moves) {
        last_move = now;
        change_core();
      }
    }
    // It has the data in its cache, and spares a worker's waking: sparse puts gain a third.
    for (const Event& event : std::exchange(started_, {})) {
      static_cast<void>(event.wait_for(kTuning.lent_hand));
    }
    if (worked) {
      last_work = last_yield = Clock::now();
    } else if (now - last_work > kTuning.spin) {
      if (sleep(now - last_work)) last_work = Clock::now();
    } else if (now - last_yield > kTuning.between_yields) {
      std::this_thread::yield();
      last_yield = now;
    } else {
      detail::relax();
    }
  }
}

void Node::stand_aside() {
  attended_.store(false, std::memory_order_relaxed);
  std::vector<pollfd> none;
  // Naps cost a long transfer 5% where they share its core, so its end sounds the alarm instead.
  Stance stance = stance_.load();
  const Stance next = stance == Stance::near ? Stance::leaving : Stance::away;
  const bool away = stance_.compare_exchange_strong(stance, next) && next == Stance::away;
  pause(none, away ? tick_period_ : kTuning.nap);
}

bool Node::sleep(Clock::duration idle_for) {
  std::vector<pollfd> descriptors;
  Clock::duration duration = tick_period_;
  if (const Entry entry(*this); true) {
    if (stopped_ || !transport_->prepare_to_sleep(descriptors)) return true;
    const auto is_deaf = [](const pollfd& descriptor) { return descriptor.fd < 0; };
    if (!active_.empty() || std::ranges::any_of(descriptors, is_deaf)) {
      duration = std::clamp<Clock::duration>(idle_for / 4, kTuning.nap, kTuning.idle_nap);
    }
    asleep_ = true;
  }
  return pause(descriptors, duration);
}

bool Node::pause(std::vector<pollfd>& descriptors, Clock::duration duration) {
  descriptors.push_back({alarm_.number(), POLLIN, 0});
  const timespec timeout{0, std::chrono::nanoseconds(duration).count()};
  const bool roused = ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr) > 0;
  eventfd_t ignored = 0;
  if (descriptors.back().revents != 0) eventfd_read(alarm_.number(), &ignored);
  return roused;
}

}  // namespace ferry::fabric
