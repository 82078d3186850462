#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tests/conformance/place.h"

namespace ferry::conformance {

/// Bytes in any place, with a copy on the host of what they should be.
class Region {
 public:
  Region(const Place& place, std::size_t size, Random& random);

  View view(Layout layout, std::int64_t offset) const;
  /// Sets the real bytes to `before`.
  void upload() const;
  /// Whether it is ordinary host memory, in which none of the view's bases lies.
  bool is_on_host_apart_from(const View& view) const;
  /// Sets the real bytes to others.
  void spoil() const;
  /// Empty if the real bytes equal `expected`; otherwise where they differ.
  std::string compare(const std::vector<std::byte>& expected) const;

  std::vector<std::byte> before;
  std::vector<std::byte> after;

 private:
  std::string place_;
  Allocation allocation_;
};

}  // namespace ferry::conformance
