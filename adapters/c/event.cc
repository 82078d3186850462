#include "adapters/c/handles.h"

using namespace ferry;
using namespace ferry::c;

struct FerryUserEvent {
  UserEvent event;
};

namespace {

FerryCode report_or_pending(FerryStatus* status, const std::optional<Status>& outcome) {
  return outcome ? report(status, *outcome)
                 : report(status, FERRY_PENDING, "the event has not completed");
}

using Attach = void (Event::*)(std::function<void(const Status&)>) const;

FerryCode attach(Attach how, const FerryEvent* event, FerryCallback callback, void* context,
                 FerryStatus* status) {
  return guarded(status, [&] {
    // The callback may release the handle before the call is over.
    const Event shared = event_of(event);
    if (callback == nullptr) refuse_null("callback");
    (shared.*how)([callback, context](const Status& outcome) { tell(callback, context, outcome); });
  });
}

}  // namespace

namespace ferry::c {

Event event_of(const FerryEvent* event) { return *BorrowedEvent(event, "event"); }

FerryEvent* handle_to(Event event) {
  std::uintptr_t bits = 0;
  std::memcpy(&bits, static_cast<const void*>(&event), sizeof bits);
  // The handle has taken over the share, so the event is emptied without being released.
  std::construct_at(&event);
  return reinterpret_cast<FerryEvent*>(bits | kEventMark);
}

Events events_of(FerryEvent* const* events, std::size_t count, const char* name) {
  Events all;
  for (const FerryEvent* event : list(events, count, name)) {
    if (event == nullptr) {
      throw Error(Code::invalid_argument,
                  "event " + std::to_string(all.size()) + " of `" + name + "` is null");
    }
    all.push_back(event_of(event));
  }
  return all;
}

FerryCode hand_over(Event event, FerryEvent** result, FerryStatus* status) {
  if (const std::optional<Status> outcome = event.poll(); outcome && !outcome->ok()) {
    return report(status, *outcome);
  }
  if (result != nullptr) *result = handle_to(std::move(event));
  return report_success(status);
}

void tell(FerryCallback callback, void* context, const Status& outcome) {
  FerryStatus status;
  report(&status, outcome);
  callback(context, &status);
}

}  // namespace ferry::c

FerryCode ferry_event_wait(const FerryEvent* event, FerryStatus* status) {
  return guarded(status, [&] { return report(status, BorrowedEvent(event, "event")->wait()); });
}

FerryCode ferry_event_wait_for(const FerryEvent* event, int64_t nanoseconds, FerryStatus* status) {
  return guarded(status, [&] {
    const std::chrono::nanoseconds timeout(std::max<std::int64_t>(nanoseconds, 0));
    return report_or_pending(status, BorrowedEvent(event, "event")->wait_for(timeout));
  });
}

FerryCode ferry_event_poll(const FerryEvent* event, FerryStatus* status) {
  return guarded(status,
                 [&] { return report_or_pending(status, BorrowedEvent(event, "event")->poll()); });
}

FerryCode ferry_event_then(const FerryEvent* event, FerryCallback callback, void* context,
                           FerryStatus* status) {
  return attach(&Event::then, event, callback, context, status);
}

FerryCode ferry_event_then_at_once(const FerryEvent* event, FerryCallback callback, void* context,
                                   FerryStatus* status) {
  return attach(&Event::then_at_once, event, callback, context, status);
}

FerryCode ferry_event_cancel(const FerryEvent* event, FerryStatus* status) {
  return guarded(status, [&] { event_of(event).cancel(); });
}

FerryCode ferry_event_source_free(const FerryEvent* event, FerryEvent** result,
                                  FerryStatus* status) {
  return give(result, "result", status, [&] { return handle_to(event_of(event).source_free()); });
}

FerryCode ferry_event_merge(FerryEvent* const* events, size_t count, FerryEvent** result,
                            FerryStatus* status) {
  return give(result, "result", status,
              [&] { return handle_to(Event::merge(events_of(events, count, "events"))); });
}

FerryCode ferry_event_share(const FerryEvent* event, FerryEvent** result, FerryStatus* status) {
  return give(result, "result", status, [&] { return handle_to(event_of(event)); });
}

void ferry_event_release(FerryEvent* event) {
  if (event != nullptr) *BorrowedEvent(event, "event") = {};
}

FerryCode ferry_user_event_create(FerryUserEvent** user_event, FerryEvent** event,
                                  FerryStatus* status) {
  if (event != nullptr) *event = nullptr;
  return give(user_event, "user_event", status, [&] {
    FerryEvent*& shared = need(event, "event");
    auto* made = new FerryUserEvent;
    shared = handle_to(made->event.event());
    return made;
  });
}

FerryCode ferry_user_event_trigger(FerryUserEvent* user_event, FerryCode code, const char* message,
                                   FerryStatus* status) {
  return guarded(status, [&] {
    const Status outcome(choice(code, Code::peer_error, "code"),
                         code != FERRY_OK && message != nullptr ? message : "");
    need(user_event, "user_event").event.trigger(outcome);
  });
}

void ferry_user_event_release(FerryUserEvent* user_event) { delete user_event; }
