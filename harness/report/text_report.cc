#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "harness/report/report.h"
#include "harness/report/table.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

using Rows = std::vector<const Result*>;

/// The rows that share each value of `key`, in the order in which the values first appear.
std::vector<Rows> grouped(const Rows& rows, std::string Result::*key) {
  std::vector<Rows> groups;
  for (const Result* row : rows) {
    auto group = std::find_if(groups.begin(), groups.end(),
                              [&](const Rows& other) { return other.front()->*key == row->*key; });
    if (group == groups.end()) group = groups.emplace(groups.end());
    group->push_back(row);
  }
  return groups;
}

std::string time_text(const std::optional<Microseconds>& time) {
  return time ? figure_text(time->count()) : "";
}

std::string percent_text(const std::optional<double>& fraction) {
  return fraction ? fmt::format("{:.0f}%", 100 * *fraction) : "";
}

std::optional<double> of_ceiling(const Result& row) {
  if (row.error || !row.timing || !row.ceiling) return {};
  return *row.ceiling / row.timing->median;
}

void add_row(Table& table, const Result& row) {
  if (!row.timing) return table.add({row.name, "", "", "", "", "", "", "", "FAILED"});
  const double microseconds = row.timing->median.count();
  table.add({row.name, figure_text(microseconds), time_text(row.timing->first),
             figure_text(static_cast<double>(row.bytes) / microseconds / 1e3),
             time_text(row.ceiling), percent_text(of_ceiling(row)), time_text(row.driver),
             std::to_string(row.commands), row.error ? "FAILED" : "ok"});
}

void add_mean(Table& table, const std::string& label, const Rows& rows) {
  std::vector<double> fractions;
  for (const Result* row : rows) {
    if (const auto fraction = of_ceiling(*row)) fractions.push_back(*fraction);
  }
  if (fractions.empty()) return;
  double logarithms = 0;
  for (const double fraction : fractions) logarithms += std::log(fraction);
  table.add({label, std::to_string(fractions.size()),
             percent_text(std::exp(logarithms / static_cast<double>(fractions.size()))),
             percent_text(*std::min_element(fractions.begin(), fractions.end()))});
}

std::string heading(const Rows& rows) {
  const Result& first = *rows.front();
  std::string text = first.route;
  if (first.device) text += " on " + printable(*first.device);
  if (first.latency) text += fmt::format(", latency {} us", time_text(first.latency));
  return text;
}

std::string route_text(const Rows& rows) {
  Table cases("<>>>>>>><");
  cases.add({"case", "us", "first us", "GB/s", "ceiling us", "of ceiling", "driver us", "commands",
             "check"});
  Table means("<>>>");
  means.add({"of ceiling", "cases", "geometric mean", "lowest"});
  for (const Rows& group : grouped(rows, &Result::group)) {
    for (const Result* row : group) add_row(cases, *row);
    if (!group.front()->group.empty()) add_mean(means, group.front()->group, group);
  }
  add_mean(means, "all", rows);
  const bool has_ceilings =
      std::any_of(rows.begin(), rows.end(), [](const Result* row) { return of_ceiling(*row); });
  return fmt::format("{}\n{}\n{}", heading(rows), cases.text(),
                     has_ceilings ? means.text() + '\n' : "");
}

std::string by_route(std::span<const Result> results,
                     const std::function<std::string(const Rows&)>& describe) {
  Rows rows;
  for (const Result& result : results) rows.push_back(&result);
  std::string text;
  std::string skips;
  std::size_t skipped = 0;
  for (const Rows& route : grouped(rows, &Result::route)) {
    const Result& first = *route.front();
    if (!first.skipped) {
      text += describe(route);
      continue;
    }
    skips +=
        fmt::format("{}: {} skipped: {}\n", first.route, route.size(), printable(*first.skipped));
    skipped += route.size();
  }
  text += skips;

  std::size_t failed = 0;
  for (const Result& result : results) {
    if (!result.error) continue;
    text += fmt::format("FAILED: {} on {}: {}\n", printable(result.name), result.route,
                        printable(*result.error));
    ++failed;
  }
  return text + fmt::format("{} verified, {} failed, {} skipped\n",
                            results.size() - failed - skipped, failed, skipped);
}

}  // namespace

std::string bench_text(std::span<const Result> results) { return by_route(results, route_text); }

}  // namespace ferry::harness
