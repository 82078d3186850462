#pragma once

#include <exception>
#include <new>

#include "ferry/status.h"

namespace ferry {

/// The exception being handled, as a status. If its message cannot be copied, that is the failure.
inline Status current_failure() noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      return error.status();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return {Code::user_error, error.what()};
    } catch (...) {
      return {Code::user_error, "an unknown exception"};
    }
  } catch (...) {
    return {Code::out_of_memory, "out of memory"};  // Short enough to need no allocation.
  }
}

}  // namespace ferry
