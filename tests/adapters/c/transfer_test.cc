#include <atomic>
#include <cstring>
#include <thread>

#include "tests/adapters/c/fixture.h"

namespace ferry::test {
namespace {

using testing::HasSubstr;

TEST_F(CApi, FillsKeepToTheirDomains) {
  Ints values(6);
  const int seven = 7;
  FerryTransfer fill{
      .from = {.value = &seven, .value_size = 4},
      .to = {.view = view_of(values)},
      .domain = make<FerryDomain>(ferry_domain_create, 1, numbers({0, 2, 1, 1, 5, 1}), 3)};
  EXPECT_EQ(run(fill), FERRY_OK);
  std::int64_t volume = 0;
  EXPECT_EQ(ferry_domain_volume(fill.domain, &volume, &status), FERRY_OK);
  EXPECT_EQ(volume, 3);

  fill.box = box({1}, {3});
  EXPECT_TRUE(refused(run(fill), "both `domain` and `box`"));
  fill.domain = nullptr;
  fill.from.view = make_view(ferry_constant, &twelve[9], 4, FERRY_INT32);
  EXPECT_TRUE(refused(run(fill), "`from` has more than one"));
  fill.from.value = nullptr;
  EXPECT_EQ(run(fill), FERRY_OK);
  EXPECT_EQ(values, (Ints{7, 7, 0, 9, 0, 7}));
}

TEST_F(CApi, ScattersReduceAndHandleBadIndices) {
  Ints bins(3);
  const Ints indices{2, 0, 2, 3};
  FerryTransfer add{.from = {.view = make_view(ferry_view_slice, view_of(twelve), box({4}, {1}))},
                    .to = {.view = make_view(ferry_view_at, view_of(bins), view_of(indices))},
                    .with = make<FerryReduction>(ferry_reduction_built_in, FERRY_SUM, FERRY_INT32),
                    .on_bad_index = FERRY_SKIP_BAD_INDEX};
  EXPECT_EQ(run(add), FERRY_OK);
  EXPECT_EQ(bins, (Ints{2, 0, 4}));
  add.on_bad_index = FERRY_FAIL_BAD_INDEX;
  EXPECT_EQ(run(add), FERRY_BAD_INDEX);
  EXPECT_TRUE(status.destination_unspecified);
  add.on_bad_index = -1;
  EXPECT_TRUE(refused(run(add), "`on_bad_index` is -1"));
  EXPECT_FALSE(status.destination_unspecified);

  FerryReduction* none = nullptr;
  EXPECT_TRUE(
      refused(ferry_reduction_built_in(FERRY_BIT_OR, FERRY_HALF, &none, &status), "half or"));
  EXPECT_TRUE(refused(ferry_reduction_built_in(7, FERRY_INT8, &none, &status), "`op` is 7"));
}

void add_bytes_to_ints(char* to, std::int64_t to_stride, const char* from, std::int64_t from_stride,
                       std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    int value = 0;
    std::memcpy(&value, to + i * to_stride, sizeof value);
    value += from[i * from_stride];
    std::memcpy(to + i * to_stride, &value, sizeof value);
  }
}

TEST_F(CApi, UsersReduceWithTheirOwnFunctions) {
  const char zero = 0;
  FerryUserReduction user{.name = "widening sum",
                          .to_size = 4,
                          .from_size = 1,
                          .identity = &zero,
                          .combine = add_bytes_to_ints};
  FerryReduction* none = nullptr;
  EXPECT_TRUE(refused(ferry_reduction_create(&user, &none, &status), "no `fold`"));
  user.fold = make<FerryReduction>(ferry_reduction_built_in, FERRY_SUM, FERRY_INT16);
  EXPECT_TRUE(refused(ferry_reduction_create(&user, &none, &status), "its `fold` has 2 and 2"));
  user.fold = make<FerryReduction>(ferry_reduction_built_in, FERRY_SUM, FERRY_INT8);
  const FerryReduction* widening = make<FerryReduction>(ferry_reduction_create, &user);

  char bytes[] = {9, 9};
  const FerryArray accumulator{.base = {.address = bytes, .scalar = FERRY_INT8},
                               .bounds = *box({2})};
  const char three = 3;
  EXPECT_EQ(run({.from = {.view = make_view(ferry_reduction_identity, widening)},
                 .to = {.array = &accumulator}}),
            FERRY_OK);
  EXPECT_EQ(run({.from = {.value = &three, .value_size = 1},
                 .to = {.array = &accumulator},
                 .with = make<FerryReduction>(ferry_reduction_fold, widening)}),
            FERRY_OK);
  Ints totals{1000, 2000};
  EXPECT_EQ(
      run({.from = {.array = &accumulator}, .to = {.view = view_of(totals)}, .with = widening}),
      FERRY_OK);
  EXPECT_EQ(totals, (Ints{1003, 2003}));
}

TEST_F(CApi, AUsersPlainFunctionComposesWithTheCallersAtomics) {
  const char one = 1;
  const FerryUserReduction user{
      "widening sum",
      4,
      1,
      "",
      add_bytes_to_ints,
      make<FerryReduction>(ferry_reduction_built_in, FERRY_SUM, FERRY_INT8)};
  constexpr int kCount = 200'000;
  int total = 0;
  const FerryArray everywhere{.base = {.address = &total, .scalar = FERRY_INT32},
                              .bounds = *box({kCount}),
                              .strides = numbers({0})};
  std::thread caller([&] {
    for (int i = 0; i < kCount; ++i) ++std::atomic_ref(total);
  });
  EXPECT_EQ(run({.from = {.value = &one, .value_size = 1},
                 .to = {.array = &everywhere},
                 .with = make<FerryReduction>(ferry_reduction_create, &user)}),
            FERRY_OK);
  caller.join();
  EXPECT_EQ(total, 2 * kCount);
}

TEST_F(CApi, ALateRangeIsReadAfterThePreconditionsAndProfiled) {
  Ints values(4), count{0};
  const Ints offset{5};
  const auto [gate, opened] = make_gate();
  const FerryLateRange late{.count = view_of(count), .from_offset = view_of(offset)};
  FerryProfile* profile = make<FerryProfile>(ferry_profile_create);
  const FerryEvent* copied = submit({.from = {.view = view_of(twelve)},
                                     .to = {.view = view_of(values)},
                                     .after = &opened,
                                     .after_count = 1,
                                     .late = &late,
                                     .profile = profile});
  count[0] = 2;
  EXPECT_EQ(ferry_user_event_trigger(gate, FERRY_OK, nullptr, &status), FERRY_OK);
  EXPECT_EQ(ferry_event_wait(copied, &status), FERRY_OK);
  EXPECT_EQ(values, (Ints{5, 6, 0, 0}));

  FerryProfileInfo info;
  ASSERT_EQ(ferry_profile_info(profile, &info, &status), FERRY_OK);
  EXPECT_EQ(info.bytes, 8);
  EXPECT_THAT(info.route, HasSubstr("host"));
  EXPECT_TRUE(0 < info.submitted && info.submitted <= info.ready && info.ready <= info.done);
}

TEST_F(CApi, ATraceNamesItsTransfers) {
  engine = make_engine({.traced_transfers = 1});
  Ints values(12);
  EXPECT_EQ(
      run({.from = {.view = view_of(twelve)}, .to = {.view = view_of(values)}, .name = "halo"}),
      FERRY_OK);
  EXPECT_THAT(make<char>(ferry_engine_trace, engine), HasSubstr("halo"));
}

TEST_F(CApi, PreparedTransfersArePostedOnOtherArrays) {
  Ints first(12), second(12);
  const FerryTransfer copy{.from = {.view = view_of(twelve)}, .to = {.view = view_of(first)}};
  EXPECT_THAT(make<char>(ferry_explain, engine, &copy), HasSubstr("48"));
  const FerryPrepared* prepared = make<FerryPrepared>(ferry_prepare, engine, &copy, 1);
  const FerryRebase rebase{.prepared = copy.to.view, .now = view_of(second)};
  const FerryPost post{.rebase = &rebase, .rebase_count = 1};
  EXPECT_EQ(ferry_event_wait(make<FerryEvent>(ferry_post, engine, prepared, &post), &status),
            FERRY_OK);
  EXPECT_EQ(first, Ints(12));
  EXPECT_EQ(second, twelve);
  EXPECT_EQ(ferry_event_wait(make<FerryEvent>(ferry_post, engine, prepared, nullptr), &status),
            FERRY_OK);
  EXPECT_EQ(first, twelve);
  EXPECT_TRUE(
      refused(ferry_post(make_engine({}), prepared, nullptr, nullptr, &status), "this engine"));
}

TEST_F(CApi, AnUnreadableTransferStopsItsQueueLikeAnyFailure) {
  Ints values(12);
  FerryQueue* queue = make<FerryQueue>(ferry_queue_create, engine, false);
  const FerryTransfer copy{.from = {.view = view_of(twelve)}, .to = {.view = view_of(values)}};
  const FerryTransfer unreadable{.after_count = 1};
  EXPECT_TRUE(refused(ferry_queue_submit(queue, &unreadable, nullptr, &status), "`after` is null"));
  ferry_queue_submit(queue, &copy, nullptr, nullptr);
  EXPECT_TRUE(refused(ferry_queue_wait(queue, &status), "`after` is null"));
  EXPECT_EQ(values, Ints(12));

  const auto [gate, opened] = make_gate();
  EXPECT_EQ(ferry_queue_after(queue, opened, &status), FERRY_OK);
  EXPECT_EQ(ferry_queue_submit(queue, &copy, nullptr, &status), FERRY_OK);
  EXPECT_EQ(ferry_event_poll(make<FerryEvent>(ferry_queue_tail, queue), &status), FERRY_PENDING);
  ferry_user_event_trigger(gate, FERRY_OK, nullptr, nullptr);
  EXPECT_EQ(ferry_queue_wait(queue, &status), FERRY_OK);
  EXPECT_EQ(values, twelve);
}

}  // namespace
}  // namespace ferry::test
