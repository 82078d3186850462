#pragma once

#include <ostream>
#include <sstream>
#include <string>

#include "ferry/box.h"
#include "ferry/status.h"

namespace ferry::runtime {

/// "(1, 2)".
std::ostream& operator<<(std::ostream& out, const Point& point);
/// "[1, 5) x [0, 3)".
std::ostream& operator<<(std::ostream& out, const Box& box);

template <class... Words>
std::string text(const Words&... words) {
  std::ostringstream out;
  (out << ... << words);
  return out.str();
}

template <Code Why = Code::invalid_argument, class... Words>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Words&... words) {
  throw Error(Why, text(words...));
}

}  // namespace ferry::runtime
