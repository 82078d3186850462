#include "harness/report/json_output.h"
#include "harness/report/report.h"

namespace ferry::harness {
namespace {

JsonObject object_of(const Result& result) {
  JsonObject object;
  object.text("name", result.name).text("route", result.route);
  if (!result.group.empty()) object.text("group", result.group);
  if (result.skipped) return object.text("skipped", *result.skipped);

  const std::optional<Timing>& timing = result.timing;
  object.time("microseconds", timing ? std::optional(timing->median) : std::nullopt)
      .time("first_microseconds", timing ? std::optional(timing->first) : std::nullopt)
      .integer("repeats", timing ? static_cast<std::int64_t>(timing->repeats) : 0)
      .integer("bytes", result.bytes)
      .integer("commands", static_cast<std::int64_t>(result.commands))
      .time("ceiling_microseconds", result.ceiling)
      .time("driver_microseconds", result.driver)
      .time("latency_microseconds", result.latency)
      .boolean("verified", !result.error);
  if (result.device) object.text("device", *result.device);
  if (result.error) object.text("error", *result.error);
  return object;
}

}  // namespace

std::string bench_json(std::span<const Result> results) {
  std::vector<JsonObject> objects;
  for (const Result& result : results) objects.push_back(object_of(result));
  return json_array(objects);
}

}  // namespace ferry::harness
