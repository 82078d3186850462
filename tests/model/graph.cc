#include "tests/model/graph.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <sstream>
#include <thread>

#include "tests/conformance/case.h"
#include "tests/model/board.h"

namespace ferry::model {
namespace {

using NodeKind = Node::Kind;
using Numbers = std::vector<std::size_t>;

constexpr std::chrono::seconds kHang{120};

bool is_gate(NodeKind kind) { return kind >= NodeKind::gate; }
bool is_transfer(NodeKind kind) { return kind < NodeKind::merge; }

/// A node as it is run.
struct Live {
  std::optional<Board::Move> move;
  std::optional<conformance::Case> drawn;
  std::optional<UserEvent> gate;
  Numbers after;
  /// Nodes that must only have stopped reading.
  Numbers after_reading;

  Event event;
  std::atomic<bool> submitted = false;
  std::atomic<bool> too_early = false;
  std::atomic<int> callbacks = 0;
};

/// Who last used an array of the board.
struct Users {
  Numbers writers;
  Numbers readers;
  /// Set while the writers commute: what each of them waits for.
  std::optional<Numbers> before_writers;
};

void append(Numbers& to, const Numbers& more) { to.insert(to.end(), more.begin(), more.end()); }

EngineOptions options_for(const World& world, const Graph& graph) {
  EngineOptions options = world.options;
  options.on_unseen_failure = [](const Status&) {};
  if (graph.threadless) options.wake = [] {};
  if (graph.tiny_staging) options.staging_bytes = 16 << 10;
  if (graph.few_in_flight) options.max_in_flight = 8;
  return options;
}

class Run {
 public:
  Run(const World& world, const Graph& graph)
      : graph_(graph),
        random_(graph.seed),
        engine_(std::in_place, options_for(world, graph)),
        scope_(world.scope(*engine_)),
        board_(scope_.to, random_.pick({6, 40, 40, 180}), random_) {
    for (const Node& node : graph.nodes) add(node);
  }

  void perform() {
    const std::jthread meddler([this] { meddle(); });
    {
      std::array<std::jthread, kThreads> submitters;
      for (int thread = 0; std::jthread & submitter : submitters) {
        submitter = std::jthread([this, mine = thread++] { submit_all(mine); });
      }
    }
    const bool in_a_callback = graph_.shutdown == Graph::Shutdown::in_a_callback && !live_.empty();
    UserEvent ended;
    const Event end = ended;
    const auto shut_down = [this, &ended](const Status&) {
      engine_.reset();
      ended.trigger();
    };
    if (in_a_callback) live_[random_.below(live_.size())].event.then(shut_down);
    if (graph_.shutdown == Graph::Shutdown::at_once) shut_down({});
    for (const Live& live : live_) await(live.event);
    if (!in_a_callback && engine_) shut_down({});
    await(end);
    const auto deadline = std::chrono::steady_clock::now() + kHang;
    for (const Live& live : live_) {
      for (; live.callbacks == 0; std::this_thread::yield()) {
        if (std::chrono::steady_clock::now() > deadline) hang();
      }
    }
  }

  Outcome judge() {
    Outcome outcome;
    for (std::size_t i = 0; i < live_.size(); ++i) {
      const Status status = live_[i].event.wait();
      const std::string wrong = judge_status(i, status) + judge_bytes(live_[i], status);
      if (!wrong.empty()) {
        outcome.wrong +=
            "node " + std::to_string(i) + " (" + status.message() + "): " + wrong + '\n';
      }
      if (is_transfer(graph_.nodes[i].kind)) ++(status.ok() ? outcome.succeeded : outcome.failed);
    }
    outcome.wrong += board_.compare();
    return outcome;
  }

 private:
  void add(const Node& node) {
    const std::size_t number = live_.size();
    Live& live = live_.emplace_back();
    if (is_gate(node.kind)) {
      live.event = live.gate.emplace();
      return;
    }
    for (const std::size_t back : node.after) {
      if (back < number) live.after.push_back(number - 1 - back);
    }
    if (node.kind == NodeKind::drawn) live.drawn.emplace(scope_, node.seed);
    if (node.kind == NodeKind::move) order(number, live.move.emplace(board_.draw(node.seed)));
  }

  /// Puts a move behind just those that it conflicts with.
  void order(std::size_t number, const Board::Move& move) {
    Live& live = live_[number];
    if (move.from) append(live.after, users_.at(*move.from).writers);
    Users& to = users_.at(move.to);
    if (move.commutes() && to.before_writers && to.readers.empty()) {
      append(live.after, *to.before_writers);
      to.writers.push_back(number);
    } else {
      Numbers earlier = to.writers;
      append(!move.commutes() && random_.one_in(2) ? live.after_reading : earlier, to.readers);
      append(live.after, earlier);
      to = {{number}, {}, move.commutes() ? std::optional(earlier) : std::nullopt};
    }
    if (move.from && move.from != move.to) users_.at(*move.from).readers.push_back(number);
  }

  const Event& event_of(std::size_t number) const {
    live_[number].submitted.wait(false);
    return live_[number].event;
  }

  Event submit(const Node& node, Live& live) {
    Events after;
    for (const std::size_t other : live.after) after.push_back(event_of(other));
    for (const std::size_t other : live.after_reading)
      after.push_back(event_of(other).source_free());
    if (node.kind == NodeKind::merge) return Event::merge(after);
    if (live.drawn) return live.drawn->submit(*engine_, after);
    Transfer transfer = live.move ? board_.transfer(*live.move) : Transfer{.from = constant(0)};
    transfer.priority = node.priority;
    if (live.move && !transfer.late && node.seed % 5 == 0) {
      return engine_->post(engine_->prepare({transfer}), {.after = after});
    }
    transfer.after = after;
    return engine_->submit(transfer);
  }

  void submit_all(int thread) {
    for (std::size_t i = 0; i < live_.size(); ++i) {
      const Node& node = graph_.nodes[i];
      if (node.thread != thread) continue;
      Live& live = live_[i];
      if (!is_gate(node.kind)) live.event = submit(node, live);
      live.event.then([this, &live](const Status& status) {
        const auto done = [this](std::size_t other) { return live_[other].event.done(); };
        if (status.ok() && !std::ranges::all_of(live.after, done)) live.too_early = true;
        ++live.callbacks;
      });
      live.submitted = true;
      live.submitted.notify_all();
      if (node.seed % 11 == 0)
        static_cast<void>(live.event.wait_for(std::chrono::microseconds(200)));
    }
  }

  /// Cancels transfers and settles gates while others submit, and while the engine shuts down.
  void meddle() {
    std::multimap<std::size_t, std::size_t> due;
    for (std::size_t i = 0; i < live_.size(); ++i) {
      const Node& node = graph_.nodes[i];
      if (node.cancelled || is_gate(node.kind)) due.emplace(i + node.lag, i);
    }
    for (const auto& [moment, number] : due) {
      event_of(std::min(moment, live_.size() - 1));
      if (moment >= live_.size()) std::this_thread::sleep_for(std::chrono::microseconds(moment));
      std::optional<UserEvent>& gate = live_[number].gate;
      switch (graph_.nodes[number].kind) {
        case NodeKind::gate: gate->trigger(); break;
        case NodeKind::failed_gate: gate->fail("the gate failed"); break;
        case NodeKind::dropped_gate: gate.reset(); break;
        default: event_of(number).cancel();
      }
    }
  }

  void await(const Event& event) const {
    if (!event.wait_for(kHang)) hang();
  }
  /// Nothing can be cleared up while work is in flight.
  [[noreturn]] void hang() const {
    std::ostringstream text;
    for (std::size_t i = 0; i < live_.size(); ++i) {
      if (live_[i].callbacks == 0) text << "node " << i << " hangs\n";
    }
    text << graph_;
    std::fputs(text.str().c_str(), stderr);
    std::abort();
  }

  std::string judge_status(std::size_t number, const Status& status) const {
    const Node& node = graph_.nodes[number];
    const Live& live = live_[number];
    if (live.callbacks != 1) return "its callback did not run just once";
    if (live.too_early) return "it succeeded ahead of a precondition";
    bool doomed = node.kind == NodeKind::refused;
    bool inherited = false;
    for (const std::size_t other : live.after) {
      const Status earlier = live_[other].event.wait();
      doomed |= !earlier.ok();
      inherited |= earlier.code() == status.code();
    }
    if (doomed && status.ok()) return "it succeeded after a failure";
    if (!is_transfer(node.kind)) {
      const Code own = node.kind == NodeKind::failed_gate    ? Code::user_error
                       : node.kind == NodeKind::dropped_gate ? Code::cancelled
                                                             : Code::ok;
      return (doomed ? inherited : status.code() == own) ? "" : "it has the wrong code";
    }
    if (doomed && status.destination_unspecified()) return "it ran after a failure";
    const Code code = status.code();
    const bool excused =
        status.ok() || inherited || (code == Code::busy && graph_.few_in_flight) ||
        (code == Code::cancelled &&
         (node.cancelled || graph_.shutdown != Graph::Shutdown::when_done)) ||
        (code == Code::invalid_argument && node.kind == NodeKind::refused) ||
        (code == Code::bad_index && live.drawn && live.drawn->check(status).empty());
    if (!excused) return "it failed for no reason";
    const bool stopped_half_way = code == Code::cancelled && status.destination_unspecified();
    return stopped_half_way && !node.cancelled ? "shutdown left it half done" : "";
  }

  std::string judge_bytes(const Live& live, const Status& status) {
    if (live.move && status.ok()) board_.apply(*live.move);
    if (live.move && status.destination_unspecified()) board_.spoil(*live.move);
    if (!live.drawn || status.destination_unspecified()) return {};
    return status.ok() ? live.drawn->check(status) : live.drawn->check_untouched();
  }

  const Graph& graph_;
  conformance::Random random_;
  std::optional<Engine> engine_;
  conformance::Scope scope_;
  Board board_;
  std::array<Users, Board::kArrays> users_;
  std::deque<Live> live_;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Graph& graph) {
  constexpr std::array kKinds{"move", "drawn",       "refused",     "merge",
                              "gate", "failed gate", "dropped gate"};
  constexpr std::array kShutdowns{"when done", "at once", "in a callback"};
  out << "seed " << graph.seed << ", shutdown "
      << kShutdowns.at(static_cast<std::size_t>(graph.shutdown))
      << (graph.threadless ? ", threadless" : "") << (graph.tiny_staging ? ", tiny staging" : "")
      << (graph.few_in_flight ? ", few in flight" : "") << '\n';
  for (std::size_t number = 0; const Node& node : graph.nodes) {
    out << number++ << ": " << kKinds.at(static_cast<std::size_t>(node.kind)) << ' ' << node.seed
        << ", thread " << node.thread << ", priority " << node.priority << ", lag " << node.lag
        << (node.cancelled ? ", cancelled" : "");
    for (const std::size_t back : node.after) out << ", after -" << back + 1;
    out << '\n';
  }
  return out;
}

Outcome run_graph(const World& world, const Graph& graph) {
  Run run(world, graph);
  run.perform();
  return run.judge();
}

}  // namespace ferry::model
