#include "harness/report/json_output.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace ferry::harness {

JsonObject& JsonObject::text(std::string_view key, const std::string& value) {
  using nlohmann::json;
  return add(key, json(value).dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace));
}

JsonObject& JsonObject::integer(std::string_view key, std::int64_t value) {
  return add(key, std::to_string(value));
}

JsonObject& JsonObject::number(std::string_view key, double value) {
  return add(key, fmt::format("{:.3f}", value));
}

JsonObject& JsonObject::time(std::string_view key, const std::optional<Microseconds>& value) {
  return value ? number(key, value->count()) : add(key, "null");
}

JsonObject& JsonObject::boolean(std::string_view key, bool value) {
  return add(key, value ? "true" : "false");
}

JsonObject& JsonObject::add(std::string_view key, std::string_view json) {
  members_ += fmt::format(R"({}"{}": {})", members_.empty() ? "" : ", ", key, json);
  return *this;
}

std::string json_array(std::span<const JsonObject> objects) {
  std::string lines;
  for (const JsonObject& object : objects)
    lines += (lines.empty() ? "\n  " : ",\n  ") + object.str();
  return '[' + lines + "\n]\n";
}

}  // namespace ferry::harness
