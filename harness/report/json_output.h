#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harness/support/timing.h"

namespace ferry::harness {

/// Writes one JSON object, in ASCII and on one line.
class JsonObject {
 public:
  JsonObject& text(std::string_view key, const std::string& value);
  JsonObject& integer(std::string_view key, std::int64_t value);
  JsonObject& number(std::string_view key, double value);
  JsonObject& time(std::string_view key, const std::optional<Microseconds>& value);
  JsonObject& boolean(std::string_view key, bool value);

  std::string str() const { return '{' + members_ + '}'; }

 private:
  JsonObject& add(std::string_view key, std::string_view json);

  std::string members_;
};

/// An array with one object a line.
std::string json_array(std::span<const JsonObject> objects);

}  // namespace ferry::harness
