#pragma once

#include <cstddef>
#include <string_view>

#include "harness/bench/result.h"

namespace ferry::harness {

/// Shows on standard error which row is running: on a terminal as one line that is rewritten and
/// finally erased, elsewhere as a plain line for each row, with its time.
class Progress {
 public:
  explicit Progress(std::size_t rows);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void start(std::string_view name, std::string_view route);
  /// `figures` is shown if the row ran and was right.
  void finish(const Outcome& outcome, std::string figures) const;

 private:
  std::size_t rows_;
  std::size_t started_ = 0;
  bool terminal_;
};

}  // namespace ferry::harness
