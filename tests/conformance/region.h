#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "ferry/ferry.h"
#include "tests/conformance/random.h"

namespace ferry::conformance {

/// Bytes in any memory, with a copy on the host of what they should be. They end exactly where
/// their allocation does, or start where it does, so that a stray access faults.
class Region {
 public:
  Region(Engine& engine, Memory memory, std::size_t size, Random& random);

  View view(Layout layout, std::int64_t offset) const;
  /// Sets the real bytes to `before`, and `after` too.
  void upload();
  /// Empty if the real bytes equal `after`; otherwise where they differ.
  std::string compare() const;

  std::vector<std::byte> before;
  std::vector<std::byte> after;

 private:
  void copy(void* to, const void* from) const;

  Engine& engine_;
  Memory memory_;
  Buffer buffer_;
  std::shared_ptr<std::byte> mapping_;
  std::byte* bytes_ = nullptr;
};

}  // namespace ferry::conformance
