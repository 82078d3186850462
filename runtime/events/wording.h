// Whatever completes an event must do so even with no memory left, so it words failures by these.

#pragma once

#include <new>

#include "ferry/status.h"

namespace ferry::runtime {

/// A failure whose message is what `word` gives or, failing that, too short to need memory.
template <class Word>
Status worded(Code code, bool wrote, Word word) noexcept {
  try {
    return {code, word(), wrote};
  } catch (const std::bad_alloc&) {
    return {code, code == Code::out_of_memory ? "out of memory" : "message lost", wrote};
  }
}

/// `status`, for a transfer that had begun to write or had not.
inline Status copy_of(const Status& status, bool wrote) noexcept {
  if (status.ok()) return {};
  return worded(status.code(), wrote, [&] { return status.message(); });
}

inline Status copy_of(const Status& status) noexcept {
  return copy_of(status, status.destination_unspecified());
}

}  // namespace ferry::runtime
