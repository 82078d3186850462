// Every call, with each of its pointers null in turn.

#include <tuple>
#include <utility>

#include "tests/adapters/c/fixture.h"

namespace ferry::test {
namespace {

class CNulls : public CApi {
 public:
  /// Nulls each pointer among `arguments`, which are all needed, with a status and without.
  template <class... Parameters, class... Arguments>
  void each(const char* name, FerryCode (*call)(Parameters...), Arguments... arguments) {
    for (std::size_t nulled = 0; nulled < sizeof...(Arguments); ++nulled) {
      std::size_t at = 0;
      bool is_pointer = false;
      const auto pass = [&]<class T>(T value) {
        if (at++ != nulled || !std::is_pointer_v<T>) return value;
        is_pointer = true;
        return T{};
      };
      const std::tuple<Arguments...> given{pass(arguments)...};
      if (!is_pointer) continue;
      const auto with = [&](FerryStatus* out) {
        return std::apply([&](auto... all) { return call(all..., out); }, given);
      };
      expect_refusal(with(&status), with(nullptr), name, nulled);
    }
  }

 private:
  void expect_refusal(FerryCode told, FerryCode untold, const char* name, std::size_t nulled) {
    EXPECT_TRUE(refused(told, "is null")) << name << ", argument " << nulled;
    EXPECT_EQ(untold, told) << name;
  }
};

#define EACH(call, ...) each(#call, call, __VA_ARGS__)

TEST_F(CNulls, InDescriptions) {
  const FerryShape shape{.bounds = *box({12})};
  const FerryBox* bounds = &shape.bounds;
  const std::int64_t* four = numbers({4, 4});
  const std::int64_t* zero = numbers({0});
  const FerryField field{0, 4, four};
  const FerryMember member{0, 4};
  const FerryBase base{.address = twelve.data(), .scalar = FERRY_INT32};
  const FerryArray array{.base = base, .bounds = *bounds};
  FerryLayout* dense = make<FerryLayout>(ferry_layout_dense, &shape, 4);
  FerryView* all = view_of(twelve);
  FerryBuffer* bytes = make<FerryBuffer>(ferry_buffer_adopt, &base, 48, nullptr, nullptr);
  FerryReduction* sum = make<FerryReduction>(ferry_reduction_built_in, FERRY_SUM, FERRY_INT32);
  const FerryUserReduction user{"user", 4, 4, zero, [](auto...) {}};
  FerryLayout* layout;
  FerryDomain* domain;
  FerryView* view;
  FerryBuffer* buffer;
  FerryReduction* reduction;
  FerryBox found;
  FerryBufferInfo info;
  std::int64_t number;

  EACH(ferry_layout_dense, &shape, 4, &layout);
  EACH(ferry_layout_strided, bounds, &field, 1, &layout);
  EACH(ferry_layout_struct_of_arrays, &shape, four, 1, &layout);
  EACH(ferry_layout_array_of_structs, &shape, &member, 1, 4, &layout);
  EACH(ferry_layout_blocked, &shape, four, 1, 2, &layout);
  EACH(ferry_layout_span, dense, &number, &number);
  EACH(ferry_layout_offset_of, dense, four, 0, &number);
  EACH(ferry_domain_create, 1, four, 1, &domain);
  EACH(ferry_domain_volume, make<FerryDomain>(ferry_domain_create, 1, four, 1), &number);
  EACH(ferry_view_of_array, &array, &view);
  EACH(ferry_view_of_layout, &base, dense, &view);
  EACH(ferry_view_of_fields, &all, 1, &view);
  EACH(ferry_view_of_pieces, &all, 1, &view);
  EACH(ferry_view_bounds, all, &found);
  EACH(ferry_view_slice, all, bounds, &view);
  EACH(ferry_view_crop, all, bounds, &view);
  EACH(ferry_view_window, all, bounds, &view);
  EACH(ferry_view_starting_at, all, four, &view);
  EACH(ferry_view_permute, all, zero, &view);
  EACH(ferry_view_flip, all, 0, &view);
  EACH(ferry_view_remap, all, bounds, zero, zero, &view);
  EACH(ferry_view_fields, all, zero, 1, &view);
  EACH(ferry_view_subfield, all, 0, 1, &view);
  EACH(ferry_view_as, all, FERRY_BYTES, &view);
  EACH(ferry_view_at, all, all, &view);
  EACH(ferry_view_at_ranges, all, all, 1, &view);
  EACH(ferry_index_list, zero, 1, 8, FERRY_INT64, &view);
  EACH(ferry_constant, zero, 8, FERRY_INT64, &view);
  EACH(ferry_buffer_adopt, &base, 48, nullptr, nullptr, &buffer);
  EACH(ferry_buffer_info, bytes, &info);
  EACH(ferry_buffer_view, bytes, dense, 0, FERRY_BYTES, &view);
  EACH(ferry_reduction_built_in, FERRY_SUM, FERRY_INT8, &reduction);
  EACH(ferry_reduction_create, &user, &reduction);
  EACH(ferry_reduction_identity, sum, &view);
  EACH(ferry_reduction_fold, sum, &reduction);
  EACH(ferry_engine_allocate, engine, FerryMemory{}, dense, FERRY_BYTES, &buffer);
  EACH(ferry_engine_pin, engine, &number, 8, &buffer);
  EACH(ferry_open_file, engine, "", false, &buffer);
  EACH(ferry_create_file, engine, "", 0, false, &buffer);
  EACH(ferry_flush_file, engine, bytes, nullptr, 0, nullptr);
}

TEST_F(CNulls, InEventsAndTransfers) {
  auto [gate, opened] = make_gate();
  const FerryTransfer copy{.from = {.view = view_of(twelve)}, .to = {.view = view_of(twelve)}};
  FerryPrepared* plan = make<FerryPrepared>(ferry_prepare, engine, &copy, 1);
  FerryQueue* line = make<FerryQueue>(ferry_queue_create, engine, true);
  const FerryCallback ignore = [](void*, const FerryStatus*) {};
  FerryEngine* made;
  FerryEvent* event;
  FerryUserEvent* user_event;
  FerryPrepared* prepared;
  FerryQueue* queue;
  FerryProfile* profile;
  FerryProfileInfo times;
  FerryEngineInfo info;
  FerryMemory memory;
  std::uint64_t count;
  char* text;
  bool again;

  EACH(ferry_event_wait, opened);
  EACH(ferry_event_wait_for, opened, 0);
  EACH(ferry_event_poll, opened);
  EACH(ferry_event_then, opened, ignore, nullptr);
  EACH(ferry_event_then_at_once, opened, ignore, nullptr);
  EACH(ferry_event_cancel, opened);
  EACH(ferry_event_source_free, opened, &event);
  EACH(ferry_event_merge, &opened, 1, &event);
  EACH(ferry_event_share, opened, &event);
  EACH(ferry_user_event_create, &user_event, &event);
  EACH(ferry_user_event_trigger, gate, FERRY_OK, nullptr);
  EACH(ferry_engine_create, nullptr, &made);
  EACH(ferry_engine_progress, engine, &again);
  EACH(ferry_task_run, static_cast<FerryTask*>(nullptr));
  EACH(ferry_engine_room, engine, &event);
  EACH(ferry_engine_trace, engine, &text);
  EACH(ferry_engine_locate, engine, nullptr, &memory);
  EACH(ferry_engine_device, engine, 0, &memory);
  EACH(ferry_engine_pinned, engine, &memory);
  EACH(ferry_engine_numa_node, engine, 0, &memory);
  EACH(ferry_engine_info, engine, &info);
  EACH(ferry_engine_commands, engine, 0, &count);
  EACH(ferry_submit, engine, &copy, nullptr);
  EACH(ferry_explain, engine, &copy, &text);
  EACH(ferry_prepare, engine, &copy, 1, &prepared);
  EACH(ferry_post, engine, plan, nullptr, nullptr);
  EACH(ferry_queue_create, engine, false, &queue);
  EACH(ferry_queue_submit, line, &copy, nullptr);
  EACH(ferry_queue_after, line, opened);
  EACH(ferry_queue_tail, line, &event);
  EACH(ferry_queue_wait, line);
  EACH(ferry_profile_create, &profile);
  EACH(ferry_profile_info, make<FerryProfile>(ferry_profile_create), &times);
  EXPECT_EQ(ferry_queue_wait(line, &status), FERRY_INVALID_ARGUMENT);
}

template <class... Handles>
void release_nulls() {
  (release(static_cast<Handles*>(nullptr)), ...);
}

TEST_F(CNulls, InTheNetwork) {
  FerryBuffer* buffer = make<FerryBuffer>(ferry_engine_pin, engine, &status, 1);
  FerryNetworkAddress address{};
  FerryRegionHandle region_handle{};
  FerryCounterHandle counter_handle{};
  FerryExport* region = nullptr;
  FerryCounter* counter = nullptr;
  FerryArrival* arrival;
  FerryEvent* event;
  std::uint64_t count;

  EACH(ferry_network_address, engine, &address);
  EACH(ferry_export_region, engine, buffer, 0, &region_handle, &region);
  EACH(ferry_export_revoke, region, &event);
  EACH(ferry_import_region, engine, &region_handle, &buffer);
  EACH(ferry_export_counter, engine, &address, 1, &counter_handle, &counter);
  EACH(ferry_counter_value, counter, &count);
  EACH(ferry_counter_reached, counter, 1, &event);
  EACH(ferry_import_counter, engine, &counter_handle, &arrival);
  EACH(ferry_accept_reduction, engine,
       make<FerryReduction>(ferry_reduction_built_in, FERRY_SUM, FERRY_INT8));
  release_nulls<FerryEngine, FerryLayout, FerryDomain, FerryView, FerryBuffer, FerryEvent,
                FerryUserEvent, FerryReduction, FerryPrepared, FerryQueue, FerryProfile,
                FerryExport, FerryCounter, FerryArrival, char>();
}

}  // namespace
}  // namespace ferry::test
