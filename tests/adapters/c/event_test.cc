// Events, and the engine's options.

#include <cstdlib>
#include <cstring>

#include "ferry/interop/c.h"
#include "tests/adapters/c/fixture.h"

namespace ferry::test {
namespace {

using testing::ElementsAre;

/// What an embedding runtime is told.
struct Host {
  int wakes = 0;
  int allocations = 0;
  std::vector<FerryTask*> tasks;
  std::vector<FerryCode> told;

  static Host& at(void* context) { return *static_cast<Host*>(context); }
  static void tell(void* context, const FerryStatus* outcome) {
    at(context).told.push_back(outcome->code);
  }
  FerryOptions options() {
    return {.context = this,
            .wake = [](void* context) { ++at(context).wakes; },
            .on_unseen_failure = tell};
  }
};

class CEvents : public Host, public CApi {
 public:
  void drive() {
    for (bool again = true; again;)
      ASSERT_EQ(ferry_engine_progress(engine, &again, &status), FERRY_OK);
  }
  FerryTransfer copy_after(FerryEvent* const* event) {
    return {.from = {.view = view_of(twelve)},
            .to = {.view = view_of(values)},
            .after = event,
            .after_count = 1};
  }

  Ints values = Ints(12);
  void* host = static_cast<Host*>(this);
};

TEST_F(CEvents, TheResultMayReplaceItsOwnPrecondition) {
  FerryEvent* last = nullptr;
  const FerryTransfer first = copy_after(&last);
  FerryTransfer alone = first;
  alone.after_count = 0;
  ASSERT_EQ(ferry_submit(engine, &alone, &last, &status), FERRY_OK);
  FerryEvent* earlier = last;
  ASSERT_EQ(ferry_submit(engine, &first, &last, &status), FERRY_OK) << status.message;
  EXPECT_EQ(ferry_event_wait(last, &status), FERRY_OK);
  ferry_event_release(earlier);
  ferry_event_release(last);
}

TEST_F(CEvents, AFailureReachesDependantsAndCallbacks) {
  engine = make_engine(options());
  const auto [gate, opened] = make_gate();
  FerryEvent* events[] = {submit(copy_after(&opened)),
                          make<FerryEvent>(ferry_event_merge, nullptr, 0)};
  FerryEvent* merged = make<FerryEvent>(ferry_event_merge, events, 2);
  EXPECT_EQ(ferry_event_poll(events[1], &status), FERRY_OK);
  EXPECT_EQ(ferry_event_wait_for(merged, 1000, &status), FERRY_PENDING);
  EXPECT_EQ(ferry_event_wait_for(merged, INT64_MIN, &status), FERRY_PENDING);
  EXPECT_EQ(ferry_event_then(merged, tell, host, &status), FERRY_OK);
  EXPECT_EQ(ferry_event_then_at_once(merged, tell, host, &status), FERRY_OK);

  EXPECT_TRUE(refused(ferry_user_event_trigger(gate, FERRY_PENDING, "", &status), "`code` is -1"));
  EXPECT_EQ(ferry_user_event_trigger(gate, FERRY_USER_ERROR, "no luck", &status), FERRY_OK);
  EXPECT_TRUE(refused(ferry_user_event_trigger(gate, FERRY_OK, nullptr, &status), "already"));
  EXPECT_TRUE(
      fails(ferry_event_wait_for(make<FerryEvent>(ferry_event_share, merged), INT64_MAX, &status),
            FERRY_USER_ERROR, "no luck"));
  drive();
  EXPECT_THAT(told, ElementsAre(FERRY_USER_ERROR, FERRY_USER_ERROR));
  EXPECT_EQ(values, Ints(12));
}

TEST_F(CEvents, AFailedSubmitLeavesANullEventThatNothingRunsAfter) {
  FerryEvent* event = make_gate().second;
  const FerryTransfer empty{};
  EXPECT_EQ(ferry_submit(engine, &empty, &event, &status), FERRY_INVALID_ARGUMENT);
  EXPECT_EQ(event, nullptr);
  EXPECT_TRUE(refused(run(copy_after(&event)), "event 0 of `after` is null"));
  EXPECT_EQ(values, Ints(12));
}

TEST_F(CEvents, ALongMessageIsCutShort) {
  const auto [gate, opened] = make_gate();
  ferry_user_event_trigger(gate, FERRY_USER_ERROR, std::string(5000, 'x').c_str(), nullptr);
  EXPECT_TRUE(fails(ferry_event_wait(opened, &status), FERRY_USER_ERROR, "xx..."));
  EXPECT_EQ(std::strlen(status.message), sizeof status.message - 1);
}

TEST_F(CEvents, CancellingFreesTheSourceAndMakesRoom) {
  FerryOptions limited = options();
  limited.max_in_flight = 1;
  engine = make_engine(limited);
  const auto [gate, opened] = make_gate();
  FerryEvent* waiting = submit(copy_after(&opened));
  EXPECT_EQ(run(copy_after(&opened)), FERRY_BUSY);
  FerryEvent* room = make<FerryEvent>(ferry_engine_room, engine);
  FerryEvent* source_free = make<FerryEvent>(ferry_event_source_free, waiting);
  EXPECT_EQ(ferry_event_poll(room, &status), FERRY_PENDING);
  EXPECT_EQ(ferry_event_poll(source_free, &status), FERRY_PENDING);
  EXPECT_EQ(ferry_event_cancel(waiting, &status), FERRY_OK);
  EXPECT_EQ(ferry_event_wait(waiting, &status), FERRY_CANCELLED);
  EXPECT_EQ(ferry_event_wait(room, &status), FERRY_OK);
  EXPECT_EQ(ferry_event_wait(source_free, &status), FERRY_OK);
}

TEST_F(CEvents, AFailureWithNoEventGoesToTheOptions) {
  engine = make_engine(options());
  FerryUserEvent* gate = nullptr;
  FerryEvent* opened = make<FerryEvent>(ferry_user_event_create, &gate);
  const FerryTransfer copy = copy_after(&opened);
  EXPECT_EQ(ferry_submit(engine, &copy, nullptr, &status), FERRY_OK);
  ferry_user_event_release(gate);
  drive();
  EXPECT_THAT(told, ElementsAre(FERRY_CANCELLED));
}

TEST_F(CEvents, TheHostLendsThreadsAndScratchAndRunsCallbacks) {
  FerryOptions lent = options();
  lent.run_callback = [](void* context, FerryTask* task) { at(context).tasks.push_back(task); };
  lent.allocate_scratch = [](void* context, FerryMemory, std::size_t size) {
    ++at(context).allocations;
    return std::aligned_alloc(256, (size + 255) / 256 * 256);
  };
  lent.free_scratch = [](void*, FerryMemory, void* address, std::size_t) { std::free(address); };
  engine = make_engine(lent);

  Ints many(1 << 20);
  many[0] = 5;
  FerryView* all = view_of(many);
  FerryEvent* reversed =
      submit({.from = {.view = make_view(ferry_view_flip, all, 0)}, .to = {.view = all}});
  EXPECT_EQ(ferry_event_then(reversed, tell, host, &status), FERRY_OK);
  drive();
  EXPECT_EQ(many.back(), 5);
  EXPECT_TRUE(wakes > 0 && allocations > 0 && told.empty());
  ASSERT_EQ(tasks.size(), 1U);
  EXPECT_EQ(ferry_task_run(tasks[0], &status), FERRY_OK);
  EXPECT_THAT(told, ElementsAre(FERRY_OK));
  std::uint64_t commands = 0;
  EXPECT_EQ(ferry_engine_commands(engine, 0, &commands, &status), FERRY_OK);
  EXPECT_GT(commands, 0U);
  EXPECT_TRUE(refused(ferry_engine_commands(engine, 99, &commands, &status), "no channel 99"));
}

TEST_F(CApi, TheEngineDescribesItself) {
  FerryEngineInfo info;
  ASSERT_EQ(ferry_engine_info(engine, &info, &status), FERRY_OK);
  EXPECT_STREQ(info.memories[0].name, "host");
  EXPECT_STREQ(info.channels[0].name, c::engine_of(engine).channels()[0].name.c_str());
  EXPECT_EQ(info.device_count, 0U);
  FerryMemory memory{7};
  EXPECT_EQ(ferry_engine_locate(engine, &info, &memory, &status), FERRY_OK);
  EXPECT_EQ(memory.id, 0U);
  EXPECT_EQ(ferry_engine_numa_node(engine, info.memories[1].number, &memory, &status), FERRY_OK);
  EXPECT_EQ(memory.id, 1U);
  EXPECT_TRUE(
      fails(ferry_engine_device(engine, 0, &memory, &status), FERRY_UNSUPPORTED, "device 0"));
  EXPECT_TRUE(fails(ferry_engine_pinned(engine, &memory, &status), FERRY_UNSUPPORTED, "pinned"));
  FerryBufferInfo pinned;
  ferry_buffer_info(make<FerryBuffer>(ferry_engine_pin, engine, &info, sizeof info), &pinned,
                    nullptr);
  EXPECT_EQ(pinned.address, &info);
}

TEST_F(CApi, BadOptionsAreRefused) {
  const auto create = [&](const FerryOptions& options) {
    FerryEngine* made = nullptr;
    return ferry_engine_create(&options, &made, &status);
  };
  const char* names[] = {"libferry-absent.so", nullptr};
  EXPECT_TRUE(fails(create({.plugins = names, .plugin_count = 1}), FERRY_UNSUPPORTED, "absent"));
  EXPECT_TRUE(refused(create({.plugins = names, .plugin_count = 2}), "`plugins[]` is null"));
  EXPECT_TRUE(refused(create({.core_count = 1}), "`cores` is null"));
  EXPECT_TRUE(refused(create({.staging_bytes = 1}), "`staging_bytes` is 1"));
}

TEST_F(CApi, EventsCrossBetweenTheLanguages) {
  UserEvent gate;
  FerryEvent* handle = keep(c::handle_to(gate.event()));
  const Event back = c::event_of(handle);
  EXPECT_EQ(ferry_event_poll(handle, nullptr), FERRY_PENDING);
  gate.trigger();
  EXPECT_EQ(ferry_event_poll(handle, nullptr), FERRY_OK);
  EXPECT_TRUE(back.done());
}

}  // namespace
}  // namespace ferry::test
