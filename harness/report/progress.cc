#include "harness/report/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "harness/support/text.h"

namespace ferry::harness {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::size_t rows) : rows_(rows), terminal_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (terminal_) std::fputs(kEraseLine, stderr);
}

void Progress::start(std::string_view name, std::string_view route) {
  const std::string line = fmt::format("[{}/{}] {} {}", ++started_, rows_, printable(name), route);
  if (terminal_) {
    fmt::print(stderr, "{}{:.70}", kEraseLine, line);  // A line that wrapped could not be erased.
  } else {
    fmt::print(stderr, "{}: ", line);
  }
}

void Progress::finish(const Outcome& outcome, std::string figures) const {
  if (terminal_) return;
  if (outcome.skipped) figures = "skipped";
  if (outcome.error) figures = "FAILED: " + printable(*outcome.error);
  fmt::print(stderr, "{}\n", figures);
}

}  // namespace ferry::harness
