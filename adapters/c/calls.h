#pragma once

// What every call of the C API does: check pointers, and turn exceptions into a status.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "ferry/c/status.h"
#include "ferry/status.h"

namespace ferry::c {

FerryCode report(FerryStatus* status, FerryCode code, std::string_view message,
                 bool destination_unspecified = false) noexcept;
FerryCode report_current_exception(FerryStatus* status) noexcept;

inline FerryCode report(FerryStatus* status, const Status& outcome) noexcept {
  return report(status, static_cast<FerryCode>(outcome.code()), outcome.message(),
                outcome.destination_unspecified());
}

inline FerryCode report_success(FerryStatus* status) noexcept {
  if (status != nullptr) {
    status->code = FERRY_OK;
    status->destination_unspecified = false;
    status->message[0] = '\0';
  }
  return FERRY_OK;
}

/// Runs `body`, which returns nothing, or the code of an outcome that it has reported itself.
template <class Body>
FerryCode guarded(FerryStatus* status, Body body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return report_success(status);
    } else {
      return body();
    }
  } catch (...) {
    return report_current_exception(status);
  }
}

[[noreturn]] void refuse_null(const char* name);
[[noreturn]] void refuse_count(const char* name, std::size_t count, std::size_t limit);
[[noreturn]] void refuse_choice(const char* name, std::int64_t value, std::int64_t last);

template <class T>
T& need(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

/// A list of at most `limit` items, which may be null if it has none.
template <class T>
std::span<T> list(T* items, std::size_t count, const char* name, std::size_t limit = INT32_MAX) {
  if (count > limit) refuse_count(name, count, limit);
  if (items == nullptr && count != 0) refuse_null(name);
  return {items, count};
}

/// One of the enumerators from 0 to `last`.
template <class Enum>
Enum choice(std::int32_t value, Enum last, const char* name) {
  const auto highest = static_cast<std::int32_t>(last);
  if (value < 0 || value > highest) refuse_choice(name, value, highest);
  return static_cast<Enum>(value);
}

/// Stores what `body` returns in `result`, which is zero after a failure.
template <class Result, class Body>
FerryCode give(Result* result, const char* name, FerryStatus* status, Body body) noexcept {
  // `result` may be an item of a list that `body` reads, so it is written last.
  Result made{};
  const FerryCode code = guarded(status, [&] {
    need(result, name);
    made = body();
  });
  if (result != nullptr) *result = made;
  return code;
}

/// Likewise, in a new handle.
template <class Handle, class Body>
FerryCode make(Handle** result, const char* name, FerryStatus* status, Body body) {
  return give(result, name, status, [&] { return new Handle{body()}; });
}

}  // namespace ferry::c
