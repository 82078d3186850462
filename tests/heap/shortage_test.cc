// Each allocation in turn fails: alone, or with all that follow it.

#include <array>
#include <numeric>
#include <optional>

#include "tests/channels/file/scratch_file.h"
#include "tests/conformance/case.h"
#include "tests/heap/heap.h"
#include "tests/runtime/manual_plugin.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using conformance::Case;
using conformance::Scope;
using testing::AnyOf;

constexpr std::chrono::seconds kHang{60};

/// Calls `attempt` with 0, 1, 2... allocations to grant, until it says that none was refused.
template <class Attempt>
std::int64_t sweep(Attempt attempt) {
  std::int64_t granted = 0;
  while (attempt(granted) && !testing::Test::HasFailure()) ++granted;
  EXPECT_FALSE(testing::Test::HasFailure()) << "after granting " << granted << " allocations";
  return granted;
}

/// For the calls that may throw: says whether it got through.
template <class Call>
bool succeeds(Call call) {
  try {
    call();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

/// Counts how often it is told.
class Receiver final : public Arrival {
 public:
  Event announce(const Event& transfer) const override {
    transfer.then_at_once([this](const Status&) { ++told; });
    return {};
  }

  mutable std::atomic<int> told = 0;
};

/// Transfers that take every path through the scheduler. Each adds to, or moves, a row of its own.
class Graph {
 public:
  static constexpr std::int64_t kWidth = 16'384;
  enum Row : std::uint8_t {
    gated,
    fanned_in,
    urgent,
    late_row,
    in_group,
    also_in_group,
    announced,
    queued,
    queued_next,
    reversed,
    staged,
    cancelled,
    unrelated,
    kRows
  };

  explicit Graph(Engine& engine)
      : engine_(engine), queue_(engine), far_(engine.allocate<int>(engine.device(0), line_)) {
    std::iota(source_.begin(), source_.end(), 1);
    std::iota(rows_[reversed].begin(), rows_[reversed].end(), 1);
    const View source = view(source_.data(), line_);
    for (std::size_t row = 0; row < kRows; ++row) {
      transfers_[row] = {.from = source, .to = view(rows_[row].data(), line_), .with = sum<int>()};
      transfers_[row].after.reserve(3);
    }
    transfers_[urgent].priority = 3;
    transfers_[late_row].late = late({.count = view(&kWidth, Shape())});
    transfers_[announced].arrival = receiver_;
    transfers_[reversed] = {.from = transfers_[reversed].to.view().flip(0),
                            .to = transfers_[reversed].to};
    transfers_[staged].from = far_;
    upload_ = {.from = source, .to = far_, .priority = -1};
    group_ = engine.prepare({transfers_[in_group], transfers_[also_in_group]});
    post_.after.reserve(1);
  }

  /// It takes no memory itself, and what must not throw is not guarded.
  void start(UserEvent& gate) {
    submit(gated, {gate});
    submit(urgent, {gate});
    submit(reversed, {});
    submit(fanned_in, {*events_[gated], *events_[urgent], *events_[reversed]});
    submit(late_row, {*events_[fanned_in]});
    post_.after.push_back(*events_[gated]);
    events_[in_group] = events_[also_in_group] = engine_.post(group_, post_);
    submit(announced, {*events_[in_group]});
    submit(staged, {engine_.submit(upload_)});
    submit(cancelled, {gate});
    events_[cancelled]->cancel();
    for (const Row row : {queued, queued_next}) {
      succeeds([&] { events_[row] = queue_.submit(transfers_[row]); });
    }
    for (std::size_t row = 0; row < kRows; ++row) {
      if (!events_[row]) continue;
      const auto count = [calls = &calls_[row]](const Status&) { ++*calls; };
      listening_[row] = succeeds([&] { events_[row]->then(count); });
    }
  }

  /// Says whether every event completed. Once one has, its row must not change.
  bool finish() {
    for (std::size_t row = 0; row < kRows; ++row) {
      if (events_[row] && !events_[row]->wait_for(kHang)) return false;
      when_done_[row] = rows_[row].back();
    }
    return true;
  }

  /// With memory to spare again.
  void run_unrelated() {
    submit(unrelated, {});
    EXPECT_THAT(events_[unrelated]->wait(), IsOk());
    when_done_[unrelated] = rows_[unrelated].back();
  }

  /// Once the engine is gone.
  void check(bool struck) const {
    for (std::size_t row = 0; row < kRows; ++row) {
      SCOPED_TRACE("row " + std::to_string(row));
      EXPECT_EQ(calls_[row], listening_[row] ? 1 : 0);
      EXPECT_EQ(rows_[row].back(), when_done_[row]);
      check_row(row, events_[row] ? events_[row]->wait() : Status(Code::out_of_memory, ""), struck);
    }
    for (const auto& [first, then] : {std::pair(gated, fanned_in),
                                      {reversed, fanned_in},
                                      {fanned_in, late_row},
                                      {gated, in_group},
                                      {in_group, announced},
                                      {queued, queued_next}}) {
      if (!events_[first] || !events_[then] || events_[first]->wait().ok()) continue;
      EXPECT_FALSE(events_[then]->wait().ok() || events_[then]->wait().destination_unspecified());
    }
    EXPECT_LE(receiver_->told, 1);
    EXPECT_TRUE(receiver_->told == 1 || !events_[announced]->wait().ok());
  }

 private:
  using Line = std::vector<int>;

  void submit(Row row, std::initializer_list<Event> after) {
    transfers_[row].after.append(after);
    events_[row] = engine_.submit(transfers_[row]);
  }

  void check_row(std::size_t row, const Status& status, bool struck) const {
    const Line backwards(source_.rbegin(), source_.rend());
    if (status.ok()) {
      EXPECT_NE(row, cancelled);
      EXPECT_TRUE(rows_[row] == (row == reversed ? backwards : source_));
      return;
    }
    EXPECT_TRUE((status.code() == Code::out_of_memory && struck) ||
                (status.code() == Code::cancelled && row == cancelled))
        << status.message();
    EXPECT_TRUE(status.destination_unspecified() ||
                rows_[row] == (row == reversed ? source_ : Line(kWidth)));
  }

  Engine& engine_;
  Queue queue_;
  Shape line_ = column_major(kWidth);
  Buffer far_;
  Line source_ = Line(kWidth);
  std::vector<Line> rows_{kRows, Line(kWidth)};
  std::shared_ptr<Receiver> receiver_ = std::make_shared<Receiver>();
  std::array<Transfer, kRows> transfers_;
  Transfer upload_;
  Prepared group_;
  Post post_;
  std::array<std::optional<Event>, kRows> events_;
  std::array<bool, kRows> listening_{};
  std::array<std::atomic<int>, kRows> calls_{};
  std::array<int, kRows> when_done_{};
};

class OutOfMemory : public testing::TestWithParam<Shortage::Kind> {
 protected:
  static EngineOptions options(bool threads) {
    EngineOptions made{.plugins = std::vector<std::string>{"libferry-test-plugin.so"},
                       .staging_bytes = 32 << 10,
                       .on_unseen_failure = [](const Status&) {}};
    if (!threads) made.wake = [] {};
    return made;
  }

  static bool run_graph(bool threads, std::int64_t granted) {
    std::optional<Engine> engine(options(threads));
    Graph graph(*engine);
    UserEvent gate;
    bool finished = false;
    bool struck = false;
    {
      const Shortage shortage(granted, GetParam());
      graph.start(gate);
      gate.trigger();
      finished = graph.finish();
      struck = shortage.struck();
    }
    EXPECT_TRUE(finished);
    graph.run_unrelated();
    {
      const Shortage total(0, Shortage::Kind::for_good);
      engine.reset();
    }
    graph.check(struck);
    return struck;
  }

  static void sweep_case(Engine& engine, const Scope& scope, std::uint64_t seed) {
    Case drawn(scope, seed);
    sweep([&](std::int64_t granted) {
      Status status;
      bool struck = false;
      {
        const Shortage shortage(granted, GetParam());
        status =
            engine.submit(drawn.transfer()).wait_for(kHang).value_or(Status(Code::busy, "hang"));
        struck = shortage.struck();
      }
      if (!struck || status.ok()) {
        EXPECT_EQ(drawn.check(status), "");
      } else {
        EXPECT_THAT(status.code(), AnyOf(Code::out_of_memory, Code::bad_index)) << seed;
        EXPECT_EQ(status.destination_unspecified() ? "" : drawn.check_untouched(), "");
      }
      if (status.ok() || status.destination_unspecified()) drawn.reset();
      return struck;
    });
  }
};

INSTANTIATE_TEST_SUITE_P(, OutOfMemory,
                         testing::Values(Shortage::Kind::once, Shortage::Kind::for_good),
                         [](const auto& kind) {
                           return kind.param == Shortage::Kind::once ? "Once" : "ForGood";
                         });

TEST_P(OutOfMemory, EveryEventOfAGraphCompletesOnceAndNothingLeaks) {
  // Some libraries keep what they take on their first use.
  EXPECT_FALSE(run_graph(false, INT32_MAX));
  for (const bool threads : {false, true}) {
    const std::int64_t swept = sweep([&](std::int64_t granted) {
      const std::int64_t before = heap_use().blocks;
      const bool struck = run_graph(threads, granted);
      EXPECT_EQ(heap_use().blocks, before);
      return struck;
    });
    EXPECT_GT(swept, 100);
  }
}

TEST_P(OutOfMemory, AnEngineThatCannotStartThrowsAndLeavesNothing) {
  const EngineOptions given = options(true);
  EXPECT_EQ(Engine(given).device_count(), 1);
  sweep([&](std::int64_t granted) {
    const std::int64_t before = heap_use().blocks;
    bool struck = false;
    {
      const Shortage shortage(granted, GetParam());
      succeeds([&] { thrown_by([&] { const Engine engine(given); }); });
      struck = shortage.struck();
    }
    EXPECT_EQ(heap_use().blocks, before);
    return struck;
  });
}

TEST_P(OutOfMemory, RandomTransfersAreRightOrSayThatTheyFailed) {
  const auto run = [](conformance::Seeds seeds) {
    Engine engine(options(false));
    const std::vector places{conformance::host_place(), file_place(engine)};
    for (std::uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
      const std::vector some(places.begin(), places.end() - (seed % 4 == 0 ? 0 : 1));
      // The plan is kept once it has been made, so the second sweep starts where the first skipped.
      for (int pass = 0; pass < 2; ++pass) sweep_case(engine, {.from = some, .to = some}, seed);
    }
  };
  run({0, 1});
  const std::int64_t before = heap_use().blocks;
  run(conformance::Seeds{0, 60}.or_environment());
  EXPECT_EQ(heap_use().blocks, before);
}

TEST_P(OutOfMemory, ScratchThatIsRefusedFailsOnlyItsTransfer) {
  constexpr std::align_val_t kAlignment{256};
  const std::int64_t swept = sweep([](std::int64_t granted) {
    std::atomic<std::int64_t> asked = 0;
    std::atomic<std::size_t> held = 0;
    EngineOptions given = options(true);
    given.scratch.allocate = [&](const MemoryInfo&, std::size_t size) -> void* {
      const std::int64_t number = asked++;
      const bool refused =
          GetParam() == Shortage::Kind::once ? number == granted : number >= granted;
      if (refused) return nullptr;
      held += size;
      return operator new(size, kAlignment);
    };
    given.scratch.free = [&](const MemoryInfo&, void* address, std::size_t size) {
      held -= size;
      operator delete(address, kAlignment);
    };
    std::optional<Engine> engine(given);
    Graph graph(*engine);
    UserEvent gate;
    graph.start(gate);
    gate.trigger();
    EXPECT_TRUE(graph.finish());
    graph.run_unrelated();
    engine.reset();
    graph.check(asked > granted);
    EXPECT_EQ(held, 0);
    return asked > granted;
  });
  EXPECT_GE(swept, 2);
}

TEST_P(OutOfMemory, ADroppedUserEventStillFailsItsDependants) {
  Engine engine(options(true));
  int cell = 0;
  std::optional<UserEvent> gate(std::in_place);
  const Event event =
      engine.fill({.from = constant(1), .to = view(&cell, Shape()), .after = {*gate}});
  {
    const Shortage shortage(0, GetParam());
    gate.reset();
  }
  EXPECT_EQ(event.wait().code(), Code::cancelled);
}

}  // namespace
}  // namespace ferry::test
