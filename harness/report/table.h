#pragma once

#include <string>
#include <vector>

namespace ferry::harness {

/// Text in columns as wide as their widest cells.
class Table {
 public:
  /// `alignments` has '<' or '>' for each column.
  explicit Table(std::string alignments) : alignments_(std::move(alignments)) {}

  /// Cells are shown as `printable` text. A row may leave out its last ones.
  void add(std::vector<std::string> cells);
  std::string text() const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ferry::harness
