// Times one copy through each way into Ferry, beside the direct call. With any argument it makes
// only a few calls, to check that each way moves the right bytes.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <numeric>
#include <vector>

#include "ferry/interop/c.h"
#include "ferry/interop/dlpack.h"
#include "ferry/interop/mdspan.h"
#include "ferry/interop/span.h"
#include "tests/interop/strided_array.h"

namespace {

using namespace ferry;
using Clock = std::chrono::steady_clock;

/// How a round of requests is timed.
struct Trial {
  const char* title;
  std::int64_t side;  ///< Of a square array of floats.
  std::size_t requests;
  std::size_t rounds;
  /// If set, all are submitted before any is waited for, and only that is timed. A large copy's
  /// own jitter would hide what a way adds.
  bool submit_only = false;
};

struct Way {
  const char* name;
  /// Runs a round, and gives the microseconds of one request.
  std::function<double()> round;
  std::vector<double> times{};

  double median() {
    std::ranges::sort(times);
    return times[times.size() / 2];
  }
};

void check(FerryCode code) {
  if (code != FERRY_OK) throw Error(static_cast<Code>(code), "a call of the C API failed");
}

void finish(const Event& event) { event.wait().check(); }
void finish(FerryEvent* event) {
  FerryStatus status;
  check(ferry_event_wait(event, &status));
  ferry_event_release(event);
}

template <class Submit>
Way way(const char* name, const Trial& trial, Submit submit) {
  return {name, [trial, submit] {
            std::vector<decltype(submit())> pending;
            pending.reserve(trial.submit_only ? trial.requests : 0);
            const Clock::time_point start = Clock::now();
            for (std::size_t i = 0; i < trial.requests; ++i) {
              trial.submit_only ? pending.push_back(submit()) : finish(submit());
            }
            const std::chrono::duration<double, std::micro> spent = Clock::now() - start;
            for (const auto& event : pending) finish(event);
            return spent.count() / static_cast<double>(trial.requests);
          }};
}

/// One array, as each way names it.
struct Square {
  explicit Square(std::int64_t side) : values(side * side), extents{side, side}, strides{side, 1} {}

  std::vector<float> values;
  std::array<std::int64_t, 2> extents;
  std::array<std::int64_t, 2> strides;
  View kept = view(values.data(), row_major(extents[0], extents[1]));
  std::shared_ptr<FerryView> handle{c::handle_to(Side(kept)), ferry_view_release};
  FerryArray array{.base = {values.data(), {}, FERRY_FLOAT32, false},
                   .bounds = {2, extents.data(), nullptr},
                   .order = FERRY_ROW_MAJOR,
                   .strides = nullptr,
                   .element_size = 0};
  test::StridedArray<float, 2, std::int64_t> mdspan{values.data(), extents, strides};
  DLTensor tensor{values.data(),  {kDLCPU, 0},    2, {kDLFloat, 32, 1},
                  extents.data(), strides.data(), 0};
  DLManagedTensor managed{tensor, nullptr, nullptr};
};

std::vector<Way> cxx_ways(const Trial& trial, Engine& engine, Square& from, Square& to) {
  const auto made_each_time = [&](const char* name, auto view_of) {
    return way(name, trial,
               [&, view_of] { return engine.submit({.from = view_of(from), .to = view_of(to)}); });
  };
  const auto queue = std::make_shared<Queue>(engine);
  const auto adopted = std::make_shared<std::pair<Buffer, Buffer>>(adopt(&from.managed, engine),
                                                                   adopt(&to.managed, engine));
  const Prepared prepared = engine.prepare({{.from = from.kept, .to = to.kept}});
  return {
      way("direct, views kept", trial,
          [&] { return engine.submit({.from = from.kept, .to = to.kept}); }),
      made_each_time(
          "direct, views made",
          [](Square& a) { return view(a.values.data(), row_major(a.extents[0], a.extents[1])); }),
      way("prepared", trial, [&engine, prepared] { return engine.post(prepared); }),
      way("queue", trial, [&, queue] { return queue->submit({.from = from.kept, .to = to.kept}); }),
      made_each_time("span", [](Square& a) { return view(a.values); }),
      made_each_time("mdspan", [](Square& a) { return view(a.mdspan); }),
      made_each_time("DLPack", [&engine](Square& a) { return view(a.tensor, engine); }),
      way("DLPack, adopted once", trial,
          [&engine, adopted] {
            return engine.submit({.from = adopted->first, .to = adopted->second});
          }),
      made_each_time("DLPack, adopted each time",
                     [&engine](Square& a) { return adopt(&a.managed, engine); })};
}

std::vector<Way> c_ways(const Trial& trial, FerryEngine* engine, Square& from, Square& to) {
  FerryTransfer by_handle{};
  by_handle.from.view = from.handle.get();
  by_handle.to.view = to.handle.get();
  FerryTransfer by_array{};
  by_array.from.array = &from.array;
  by_array.to.array = &to.array;
  FerryPrepared* prepared = nullptr;
  check(ferry_prepare(engine, &by_handle, 1, &prepared, nullptr));
  const std::shared_ptr<FerryPrepared> plan(prepared, ferry_prepared_release);
  FerryQueue* queue = nullptr;
  check(ferry_queue_create(engine, false, &queue, nullptr));
  const std::shared_ptr<FerryQueue> line(queue, ferry_queue_release);

  const auto c_way = [&](const char* name, auto call) {
    return way(name, trial, [call] {
      FerryEvent* event = nullptr;
      FerryStatus status;
      check(call(&event, &status));
      return event;
    });
  };
  return {
      c_way("C, handles", [=](auto... out) { return ferry_submit(engine, &by_handle, out...); }),
      c_way("C, arrays", [=](auto... out) { return ferry_submit(engine, &by_array, out...); }),
      c_way("C, prepared",
            [=](auto... out) { return ferry_post(engine, plan.get(), nullptr, out...); }),
      c_way("C, queue",
            [=](auto... out) { return ferry_queue_submit(line.get(), &by_handle, out...); })};
}

void run(const Trial& trial, FerryEngine* engine) {
  Square from(trial.side);
  Square to(trial.side);
  std::iota(from.values.begin(), from.values.end(), 1.0F);
  std::vector<Way> ways = cxx_ways(trial, c::engine_of(engine), from, to);
  std::ranges::move(c_ways(trial, engine, from, to), std::back_inserter(ways));

  for (Way& each : ways) {
    std::ranges::fill(to.values, 0.0F);
    each.round();
    if (to.values != from.values) {
      throw Error(Code::user_error, std::string(each.name) + " moved the wrong bytes");
    }
  }
  // The ways take turns, so that a change in the machine's speed falls on all of them.
  for (std::size_t round = 0; round < trial.rounds; ++round) {
    for (Way& each : ways) each.times.push_back(each.round());
  }
  std::printf("\n%-40s %12s %12s %12s\n", trial.title, "microseconds", "over kept", "over made");
  for (Way& each : ways) {
    std::printf("  %-38s %12.3f %+12.3f %+12.3f\n", each.name, each.median(),
                each.median() - ways[0].median(), each.median() - ways[1].median());
  }
}

}  // namespace

int main(int argc, char**) try {
  // With no workers, the timed thread does all the work and nothing else runs.
  FerryOptions options{};
  options.wake = [](void*) {};
  FerryEngine* engine = nullptr;
  check(ferry_engine_create(&options, &engine, nullptr));
  const std::shared_ptr<FerryEngine> owner(engine, ferry_engine_release);
  for (Trial trial : {Trial{"64 bytes, submit and wait", 4, 1000, 101},
                      Trial{"4 KiB, submit and wait", 32, 1000, 101},
                      Trial{"1 MiB, submit only", 512, 64, 21, true},
                      Trial{"16 MiB, submit and wait", 2048, 1, 21}}) {
    if (argc > 1) trial.requests = trial.rounds = 1;
    run(trial, engine);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
