#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>

#include "ferry/ferry.h"

namespace ferry {

inline void PrintTo(const Status& status, std::ostream* out) {  // NOLINT: GoogleTest's name
  *out << "code " << static_cast<int>(status.code()) << ": " << status.message();
}

namespace test {

MATCHER(IsOk, "is ok") { return arg.ok(); }

MATCHER_P2(FailsWith, code, words, "fails with \"" + std::string(words) + '"') {
  return arg.code() == code && arg.message().find(words) != std::string::npos;
}

/// What `call` throws, as a status.
template <class Call>
Status thrown_by(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.status();
  }
  return {};
}

}  // namespace test
}  // namespace ferry
