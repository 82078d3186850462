#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/report/report.h"

namespace ferry::harness {
namespace {

using Json = nlohmann::ordered_json;

Json rounded(double microseconds) { return std::round(microseconds * 1e3) / 1e3; }

Json time_or_null(const std::optional<Microseconds>& time) {
  return time ? rounded(time->count()) : Json();
}

void add_figures(Json& object, const Result& result) {
  const std::optional<Timing>& timing = result.timing;
  if (!result.group.empty()) object["group"] = result.group;
  object["microseconds"] = timing ? time_or_null(timing->median) : Json();
  object["first_microseconds"] = timing ? time_or_null(timing->first) : Json();
  object["repeats"] = timing ? timing->repeats : 0;
  object["bytes"] = result.bytes;
  object["commands"] = result.commands;
  object["ceiling_microseconds"] = time_or_null(result.ceiling);
  object["driver_microseconds"] = time_or_null(result.driver);
  object["latency_microseconds"] = time_or_null(result.latency);
}

void add_figures(Json& object, const LoadResult& result) {
  for (const Figure& figure : result.figures) {
    object[std::string(figure.key)] =
        figure.whole ? Json(std::llround(figure.value)) : rounded(figure.value);
  }
}

/// One object a line, in ASCII.
template <class Row>
std::string array_of(std::span<const Row> results) {
  std::vector<std::string> lines;
  for (const Row& result : results) {
    Json object{{"name", result.name}, {"route", result.route}};
    if (result.skipped) {
      object["skipped"] = *result.skipped;
    } else {
      add_figures(object, result);
      object["verified"] = !result.error;
    }
    if (result.device) object["device"] = *result.device;
    if (result.error) object["error"] = *result.error;
    lines.push_back(object.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
  }
  return fmt::format("[\n{}\n]\n", fmt::join(lines, ",\n"));
}

}  // namespace

std::string bench_json(std::span<const Result> results) { return array_of(results); }
std::string load_json(std::span<const LoadResult> results) { return array_of(results); }

}  // namespace ferry::harness
