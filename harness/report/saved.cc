#include "harness/report/saved.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ferry/limits.h"
#include "harness/support/files.h"
#include "harness/support/json.h"

namespace ferry::harness {
namespace {

constexpr std::int64_t kMaxFileBytes = std::int64_t{256} << 20;
constexpr std::int64_t kMaxRows = 1'000'000;
constexpr std::int64_t kMaxPeers = 64;
constexpr Bounds kCount{0, INT64_MAX};
/// Times are saved to the nanosecond, and never as 0, since others are divided by them.
constexpr double kLeastMicroseconds = 1e-3;
constexpr double kMostMicroseconds = 1e15;

class Object {
 public:
  template <class Value>
  void add(std::string_view key, const Value& json) {
    members_.push_back(fmt::format(R"("{}":{})", key, json));
  }
  void add_text(std::string_view key, std::string_view text) { add(key, json_string(text)); }
  void add_if_any(std::string_view key, std::string_view text) {
    if (!text.empty()) add_text(key, text);
  }
  void add_time(std::string_view key, const std::optional<Microseconds>& time) {
    add(key, time ? fmt::format("{:.3f}", std::max(time->count(), kLeastMicroseconds)) : "null");
  }
  std::string json() const { return fmt::format("{{{}}}", fmt::join(members_, ",")); }

 private:
  std::vector<std::string> members_;
};

void add_figures(Object& object, const Result& result) {
  const auto add_timing = [&](std::string_view key, Microseconds Timing::*figure) {
    object.add_time(key, result.timing ? std::optional((*result.timing).*figure) : std::nullopt);
  };
  object.add_if_any("group", result.group);
  add_timing("microseconds", &Timing::median);
  add_timing("first_microseconds", &Timing::first);
  add_timing("lower_quartile_microseconds", &Timing::lower_quartile);
  add_timing("upper_quartile_microseconds", &Timing::upper_quartile);
  object.add("repeats", result.timing ? result.timing->repeats : 0);
  object.add("bytes", result.bytes);
  object.add("commands", result.commands);
  object.add_time("ceiling_microseconds", result.ceiling);
  object.add_time("latency_microseconds", result.latency);

  std::vector<std::string> peers;
  for (const PeerResult& peer : result.peers) {
    Object entry;
    entry.add_text("name", peer.name);
    entry.add_time("microseconds", peer.time);
    entry.add_if_any("error", peer.error);
    peers.push_back(entry.json());
  }
  object.add("peers", fmt::format("[{}]", fmt::join(peers, ",")));
}

void add_figures(Object& object, const LoadResult& result) {
  for (const Figure& figure : result.figures) {
    object.add(figure.key, fmt::format("{:.{}f}", figure.value, figure.whole ? 0 : 3));
  }
}

template <class Row>
std::string array_of(std::span<const Row> results) {
  std::vector<std::string> lines;
  for (const Row& result : results) {
    Object object;
    object.add_text("name", result.name);
    object.add_text("route", result.route);
    if (result.skipped) {
      object.add_text("skipped", *result.skipped);
    } else {
      add_figures(object, result);
      object.add("verified", !result.error);
    }
    if (result.error) object.add_text("error", *result.error);
    object.add_if_any("conditions", result.conditions);
    object.add_if_any("device", result.device);
    object.add_if_any("machine", result.machine);
    lines.push_back(object.json());
  }
  return fmt::format("[\n{}\n]\n", fmt::join(lines, ",\n"));
}

std::string text_of(const JsonValue& object, std::string_view key) {
  const std::optional<JsonValue> value = object.find(key);
  return value ? value->text() : "";
}

std::int64_t count_of(const JsonValue& object, std::string_view key) {
  const std::optional<JsonValue> value = object.find(key);
  return value ? value->integer(kCount) : 0;
}

std::optional<Microseconds> time_of(const JsonValue& object, std::string_view key) {
  const std::optional<JsonValue> value = object.find(key);
  if (!value) return {};
  return Microseconds(value->number(kLeastMicroseconds, kMostMicroseconds));
}

std::optional<Timing> timing_of(const JsonValue& row) {
  const std::optional<Microseconds> median = time_of(row, "microseconds");
  if (!median) return {};
  const auto lower = time_of(row, "lower_quartile_microseconds");
  const auto upper = time_of(row, "upper_quartile_microseconds");
  return Timing{.first = time_of(row, "first_microseconds").value_or(*median),
                .median = *median,
                .lower_quartile = std::min(lower.value_or(*median), *median),
                .upper_quartile = std::max(upper.value_or(*median), *median),
                .repeats = static_cast<std::size_t>(lower && upper ? count_of(row, "repeats") : 1)};
}

Result read_row(const JsonValue& row) {
  Result result{{.name = row.at("name").text(), .route = row.at("route").text()}};
  if (const auto skipped = row.find("skipped")) {
    result.skipped = skipped->text();
    return result;
  }
  result.machine = text_of(row, "machine");
  result.device = text_of(row, "device");
  result.conditions = text_of(row, "conditions");
  result.group = text_of(row, "group");
  result.bytes = row.at("bytes").integer({0, kMaxBytes});
  result.timing = timing_of(row);
  result.commands = count_of(row, "commands");
  result.ceiling = time_of(row, "ceiling_microseconds");
  result.latency = time_of(row, "latency_microseconds");
  if (!row.at("verified").boolean()) {
    result.error = text_of(row, "error");
  } else if (!result.timing) {
    row.refuse("is verified, but has no 'microseconds'");
  }
  if (const auto peers = row.find("peers")) {
    for (const JsonValue& peer : peers->items({0, kMaxPeers})) {
      result.peers.push_back(
          {peer.at("name").text(), time_of(peer, "microseconds"), text_of(peer, "error")});
    }
  }
  return result;
}

}  // namespace

std::string bench_json(std::span<const Result> results) { return array_of(results); }
std::string load_json(std::span<const LoadResult> results) { return array_of(results); }

std::vector<Result> read_results(const std::string& path) {
  const std::string subject = fmt::format("'{}'", path);
  const std::string entry = subject + ", row";
  const JsonDocument document(read_file(path, kMaxFileBytes), subject, entry);
  std::vector<Result> results;
  std::set<std::string> peers;
  for (const JsonValue& row : document.root().items({0, kMaxRows})) {
    results.push_back(read_row(row.called(fmt::format("{} {}", entry, results.size() + 1))));
    for (const PeerResult& peer : results.back().peers) peers.insert(peer.name);
    if (std::ssize(peers) > kMaxPeers) row.refuse(fmt::format("has more than {} peers", kMaxPeers));
  }
  return results;
}

}  // namespace ferry::harness
