#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "ferry/c/ferry.h"

namespace ferry::test {

using Ints = std::vector<int>;
using Numbers = std::vector<std::int64_t>;

inline void release(FerryEngine* handle) { ferry_engine_release(handle); }
inline void release(FerryLayout* handle) { ferry_layout_release(handle); }
inline void release(FerryDomain* handle) { ferry_domain_release(handle); }
inline void release(FerryView* handle) { ferry_view_release(handle); }
inline void release(FerryBuffer* handle) { ferry_buffer_release(handle); }
inline void release(FerryEvent* handle) { ferry_event_release(handle); }
inline void release(FerryUserEvent* handle) { ferry_user_event_release(handle); }
inline void release(FerryReduction* handle) { ferry_reduction_release(handle); }
inline void release(FerryPrepared* handle) { ferry_prepared_release(handle); }
inline void release(FerryQueue* handle) { ferry_queue_release(handle); }
inline void release(FerryProfile* handle) { ferry_profile_release(handle); }
inline void release(FerryExport* handle) { ferry_export_release(handle); }
inline void release(FerryCounter* handle) { ferry_counter_release(handle); }
inline void release(FerryArrival* handle) { ferry_arrival_release(handle); }
inline void release(char* text) { ferry_text_release(text); }

/// An engine, and the handles and lists of a test, which go when it ends.
class CApi : public testing::Test {
 public:
  ~CApi() override {
    for (; !releases_.empty(); releases_.pop_back()) releases_.back()();
  }

  template <class Handle>
  Handle* keep(Handle* handle) {
    releases_.emplace_back([handle] { release(handle); });
    return handle;
  }
  /// Makes a handle by a call that must succeed.
  template <class Handle, class Call, class... Arguments>
  Handle* make(Call call, Arguments... arguments) {
    Handle* handle = nullptr;
    EXPECT_EQ(call(arguments..., &handle, &status), FERRY_OK) << status.message;
    return keep(handle);
  }
  template <class Call, class... Arguments>
  FerryView* make_view(Call call, Arguments... arguments) {
    return make<FerryView>(call, arguments...);
  }
  FerryEngine* make_engine(FerryOptions options) {
    options.plugins = &no_plugin_;
    return make<FerryEngine>(ferry_engine_create, &options);
  }
  std::pair<FerryUserEvent*, FerryEvent*> make_gate() {
    FerryUserEvent* gate = nullptr;
    FerryEvent* opened = make<FerryEvent>(ferry_user_event_create, &gate);
    return {keep(gate), opened};
  }

  const std::int64_t* numbers(Numbers values) { return lists_.emplace_back(values).data(); }
  FerryBox* box(const Numbers& extents, const Numbers& lo = {}) {
    return &boxes_.emplace_back(
        FerryBox{extents.size(), numbers(extents), lo.empty() ? nullptr : numbers(lo)});
  }
  /// A row-major view of `values`, by default 1-D.
  FerryView* view_of(const Ints& values, const Numbers& extents = {}) {
    const FerryArray array{.base = {.address = values.data(), .scalar = FERRY_INT32},
                           .bounds = *box(extents.empty() ? Numbers{std::ssize(values)} : extents),
                           .order = FERRY_ROW_MAJOR};
    return make_view(ferry_view_of_array, &array);
  }

  FerryEvent* submit(const FerryTransfer& transfer) {
    return make<FerryEvent>(ferry_submit, engine, &transfer);
  }
  /// The outcome of a transfer, whether the submit or the wait gives it.
  FerryCode run(const FerryTransfer& transfer) {
    FerryEvent* event = nullptr;
    const FerryCode code = ferry_submit(engine, &transfer, &event, &status);
    return code != FERRY_OK ? code : ferry_event_wait(keep(event), &status);
  }
  /// The integers of a view, last dimension fastest.
  Ints read(const FerryView* view) {
    FerryBox bounds{};
    EXPECT_EQ(ferry_view_bounds(view, &bounds, &status), FERRY_OK);
    std::size_t count = 1;
    for (std::size_t d = 0; d < bounds.rank; ++d) count *= bounds.extents[d];
    Ints values(count, -1);
    const FerryArray to{.base = {.address = values.data()},
                        .bounds = bounds,
                        .order = FERRY_ROW_MAJOR,
                        .element_size = sizeof(int)};
    EXPECT_EQ(run({.from = {.view = view}, .to = {.array = &to}}), FERRY_OK) << status.message;
    return values;
  }

  /// Whether a call, which gave `got` and wrote `status`, failed with this code and these words.
  testing::AssertionResult fails(FerryCode got, FerryCode code, const std::string& words) const {
    if (got == code && status.code == code &&
        std::string(status.message).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "code " << got << ": " << status.message;
  }
  testing::AssertionResult refused(FerryCode got, const std::string& words) const {
    return fails(got, FERRY_INVALID_ARGUMENT, words);
  }

 private:
  std::vector<std::function<void()>> releases_;
  std::deque<Numbers> lists_;
  std::deque<FerryBox> boxes_;
  const char* no_plugin_ = nullptr;

 public:
  FerryStatus status{};
  FerryEngine* engine = make_engine({});
  const Ints twelve{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
};

}  // namespace ferry::test
