#pragma once

// What the handles that several files use stand for.

#include <cstring>
#include <memory>
#include <vector>

#include "adapters/c/calls.h"
#include "ferry/interop/c.h"

struct FerryLayout {
  ferry::Layout layout;
};
struct FerryDomain {
  ferry::Domain domain;
};
struct FerryView {
  ferry::Side side;
};
struct FerryBuffer {
  ferry::Buffer buffer;
  FerryView whole{buffer};
};
struct FerryReduction {
  ferry::Reduction reduction;
};
struct FerryArrival {
  std::shared_ptr<const ferry::Arrival> arrival;
};

struct FerryEngine {
  explicit FerryEngine(ferry::EngineOptions options);

  std::vector<ferry::ChannelReport> reports;
  std::vector<FerryMemoryInfo> memories;
  std::vector<FerryChannelInfo> channels;
  std::vector<const char*> notes;
  /// Last, so that it goes first: its shutdown runs callbacks, which may read the lists.
  ferry::Engine engine;
};

namespace ferry::c {

// An event is one counted pointer, so its handle is those bits, and costs no allocation. The lowest
// is set, to tell an event that has succeeded, whose pointer is null, from a null handle.
static_assert(sizeof(Event) == sizeof(std::uintptr_t));
inline constexpr std::uintptr_t kEventMark = 1;

/// The event of a handle, without a share in it.
class BorrowedEvent {
 public:
  BorrowedEvent(const FerryEvent* handle, const char* name) {
    if (handle == nullptr) refuse_null(name);
    const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(handle) & ~kEventMark;
    std::memcpy(static_cast<void*>(std::construct_at(&held)), &bits, sizeof bits);
  }
  BorrowedEvent(const BorrowedEvent&) = delete;
  BorrowedEvent& operator=(const BorrowedEvent&) = delete;
  ~BorrowedEvent() {}  // NOLINT(modernize-use-equals-default): must not release the event

  Event& operator*() { return held; }
  Event* operator->() { return &held; }

 private:
  union {
    Event held;
  };
};

Events events_of(FerryEvent* const* events, std::size_t count, const char* name);

/// Reports a transfer that has already failed. Otherwise it gives its event, if that is wanted.
FerryCode hand_over(Event event, FerryEvent** result, FerryStatus* status);

/// Runs a call that starts transfers, and gives the event that `body` returns.
template <class Body>
FerryCode start(FerryEvent** result, FerryStatus* status, Body body) noexcept {
  // `result` may be one of the preconditions, so it is written last.
  FerryEvent* made = nullptr;
  const FerryCode code = guarded(
      status, [&] { return hand_over(body(), result != nullptr ? &made : nullptr, status); });
  if (result != nullptr) *result = made;
  return code;
}

void tell(FerryCallback callback, void* context, const Status& outcome);

/// A copy for `ferry_text_release`.
char* text_of(const std::string& text);

}  // namespace ferry::c
