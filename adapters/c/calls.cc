#include "adapters/c/calls.h"

#include <algorithm>
#include <new>
#include <string>

namespace ferry::c {
namespace {

constexpr bool same(FerryCode number, Code code) { return number == static_cast<FerryCode>(code); }
static_assert(same(FERRY_OK, Code::ok) && same(FERRY_INVALID_ARGUMENT, Code::invalid_argument) &&
              same(FERRY_LIMIT_EXCEEDED, Code::limit_exceeded) &&
              same(FERRY_UNSUPPORTED, Code::unsupported) &&
              same(FERRY_OUT_OF_MEMORY, Code::out_of_memory) &&
              same(FERRY_BAD_INDEX, Code::bad_index) &&
              same(FERRY_DEVICE_ERROR, Code::device_error) &&
              same(FERRY_CANCELLED, Code::cancelled) && same(FERRY_BUSY, Code::busy) &&
              same(FERRY_USER_ERROR, Code::user_error) && same(FERRY_IO_ERROR, Code::io_error) &&
              same(FERRY_PEER_ERROR, Code::peer_error));

std::string quoted(const char* name) { return std::string("`") + name + '`'; }

}  // namespace

FerryCode report(FerryStatus* status, FerryCode code, std::string_view message,
                 bool destination_unspecified) noexcept {
  if (status == nullptr) return code;
  status->code = code;
  status->destination_unspecified = destination_unspecified;
  constexpr std::size_t kRoom = sizeof status->message - 1;
  const std::string_view ellipsis = message.size() > kRoom ? "..." : "";
  char* end = std::ranges::copy(message.substr(0, kRoom - ellipsis.size()), status->message).out;
  *std::ranges::copy(ellipsis, end).out = '\0';
  return code;
}

// Allocates nothing, since a lack of memory may be what it reports.
FerryCode report_current_exception(FerryStatus* status) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(status, static_cast<FerryCode>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(status, FERRY_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(status, FERRY_INVALID_ARGUMENT, error.what());
  } catch (...) {
    return report(status, FERRY_USER_ERROR, "a function of the caller's threw an exception");
  }
}

void refuse_null(const char* name) {
  throw Error(Code::invalid_argument, quoted(name) + " is null");
}

void refuse_count(const char* name, std::size_t count, std::size_t limit) {
  throw Error(Code::limit_exceeded, quoted(name) + " has " + std::to_string(count) +
                                        " items; the limit is " + std::to_string(limit));
}

void refuse_choice(const char* name, std::int64_t value, std::int64_t last) {
  throw Error(Code::invalid_argument, quoted(name) + " is " + std::to_string(value) +
                                          ", but must be from 0 to " + std::to_string(last));
}

}  // namespace ferry::c
