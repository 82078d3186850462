#include "harness/report/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "harness/report/scores.h"
#include "harness/report/table.h"
#include "harness/support/input_error.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

/// Fewer say nothing of the noise.
constexpr std::size_t kFewestRepeats = 3;

constexpr std::string_view kSlower = "SLOWER";
constexpr std::string_view kFails = "FAILS NOW";

using Key = std::tuple<std::string, std::string, std::string>;

Key key_of(const Result& row) { return {row.name, row.route, row.conditions}; }

std::map<Key, const Result*> rows_that_ran(std::span<const Result> results, std::string_view file) {
  std::map<Key, const Result*> rows;
  for (const Result& row : results) {
    if (row.skipped || rows.emplace(key_of(row), &row).second) continue;
    throw InputError("the {} results have '{}' on {} twice", file, row.name, row.route);
  }
  return rows;
}

/// 1 if `after` is slower beyond the noise, -1 if it is faster, or else 0. Its times are first
/// divided by `drift`.
int direction(const Timing& before, const Timing& after, double margin, double drift = 1) {
  if (after.lower_quartile / drift > before.upper_quartile * (1 + margin)) return 1;
  return after.upper_quartile / drift * (1 + margin) < before.lower_quartile ? -1 : 0;
}

/// Why the rows' times cannot be compared, if they cannot.
std::optional<std::string_view> obstacle(const Result& before, const Result& after) {
  if (after.error) return before.error ? "still fails" : kFails;
  if (before.error) return "passes now";
  if (before.bytes != after.bytes) return "of another size";
  return {};
}

std::string_view verdict(const Result& before, const Result& after, double margin) {
  if (std::min(before.timing->repeats, after.timing->repeats) < kFewestRepeats) {
    return "too few repeats to tell";
  }
  const int change = direction(*before.timing, *after.timing, margin);
  if (change == 0) return "within noise";
  // The ceiling runs none of Ferry's code, so what moves it is the machine.
  const double drift = before.ceiling && after.ceiling ? *after.ceiling / *before.ceiling : 1;
  const bool drifted = std::max(drift, 1 / drift) > 1 + margin;
  if (drifted && direction(*before.timing, *after.timing, margin, drift) != change) {
    return "moved with the ceiling";
  }
  return change > 0 ? kSlower : "faster";
}

std::string spread_text(const Result& row) {
  if (!row.timing) return {};
  const Timing& timing = *row.timing;
  return fmt::format(
      "{} +-{:>3}", figure_text(timing.median.count()),
      percent_text((timing.upper_quartile - timing.lower_quartile) / timing.median / 2));
}

std::string change_text(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

}  // namespace

Comparison compare_results(std::span<const Result> before, std::span<const Result> after,
                           double margin) {
  const std::map<Key, const Result*> old_rows = rows_that_ran(before, "old");
  const std::map<Key, const Result*> new_rows = rows_that_ran(after, "new");
  Table table("<<>>><");
  table.add({"case", "route", "old us", "new us", "time", "verdict"});
  std::map<std::string_view, std::size_t> counts;
  std::set<std::string> notes;
  std::size_t paired = 0;
  std::size_t timed = 0;
  double logarithms = 0;
  for (const Result& row : after) {
    const auto found = old_rows.find(key_of(row));
    if (row.skipped || found == old_rows.end()) continue;
    const Result& old = *found->second;
    ++paired;
    if (old.machine != row.machine || old.device != row.device) {
      notes.insert("The results come from different machines.\n");
    }
    std::optional<std::string_view> word = obstacle(old, row);
    std::string change;
    if (!word) {
      word = verdict(old, row, margin);
      change = change_text(row.timing->median / old.timing->median);
      logarithms += std::log(row.timing->median / old.timing->median);
      ++timed;
    }
    ++counts[*word];
    table.add({row.name, row.route + (row.conditions.empty() ? "" : ", " + row.conditions),
               spread_text(old), spread_text(row), change, std::string(*word)});
  }
  if (paired == 0) throw InputError("no case ran in both files, on the same route and conditions");

  std::vector<std::string> totals;
  totals.reserve(counts.size() + 2);
  for (const auto& [word, count] : counts) totals.push_back(fmt::format("{} {}", count, word));
  for (const auto& [file, rows] : {std::pair{"old", &old_rows}, {"new", &new_rows}}) {
    if (rows->size() > paired) {
      totals.push_back(fmt::format("{} only in the {} file", rows->size() - paired, file));
    }
  }
  if (timed > 0) {
    const double mean = std::exp(logarithms / static_cast<double>(timed));
    notes.insert(fmt::format("Time, on the geometric mean: {}\n", change_text(mean)));
  }
  return {.text = fmt::format("{}\n{}{}\n", table.text(), fmt::join(notes, ""),
                              fmt::join(totals, ", ")),
          .worse = counts.contains(kSlower) || counts.contains(kFails)};
}

}  // namespace ferry::harness
