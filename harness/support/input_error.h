#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace ferry::harness {

/// A fault in the command line or the workload file. The program exits with 2.
class InputError : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit InputError(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

}  // namespace ferry::harness
