#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "harness/report/report.h"
#include "harness/report/table.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

constexpr std::size_t kWorstCases = 15;

using Rows = std::vector<const Result*>;
/// How near a result comes to its yardstick, with 1 for level.
using Score = std::optional<double> (*)(const Result&);

std::optional<double> of_ceiling(const Result& row) {
  if (row.error || !row.timing || !row.ceiling) return {};
  return *row.ceiling / row.timing->median;
}

std::optional<double> of_ceiling_and_latency(const Result& row) {
  const std::optional<double> fraction = of_ceiling(row);
  if (!fraction) return {};
  return *fraction + *row.latency / row.timing->median;
}

/// The rows that share each value of `key`, in the order in which the values first appear.
template <class Row, class Key>
std::vector<std::vector<const Row*>> grouped(const std::vector<const Row*>& rows, Key key) {
  std::vector<std::vector<const Row*>> groups;
  for (const Row* row : rows) {
    auto group = std::find_if(groups.begin(), groups.end(), [&](const auto& other) {
      return std::invoke(key, *other.front()) == std::invoke(key, *row);
    });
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

/// A table of the scores of sets of rows.
class Summary {
 public:
  Summary(std::string title, Score score) : score_(score) {
    table_.add({std::move(title), "cases", "geometric mean", "median", "lowest"});
  }

  void add(const std::string& label, const Rows& rows) {
    std::vector<double> scores;
    double logarithms = 0;
    for (const Result* row : rows) {
      if (const auto score = score_(*row)) logarithms += std::log(scores.emplace_back(*score));
    }
    if (scores.empty() || label.empty()) return;
    std::sort(scores.begin(), scores.end());
    table_.add({label, std::to_string(scores.size()),
                percent_text(std::exp(logarithms / static_cast<double>(scores.size()))),
                percent_text(scores[(scores.size() - 1) / 2]), percent_text(scores.front())});
    empty_ = false;
  }
  void add_groups(const Rows& rows) {
    for (const Rows& group : grouped(rows, &Result::group)) add(group.front()->group, group);
    add("all", rows);
  }
  std::string text() const { return empty_ ? "" : table_.text() + '\n'; }

 private:
  Score score_;
  Table table_{"<>>>>"};
  bool empty_ = true;
};

std::string latency_text(const Rows& rows) {
  const std::optional<Microseconds>& latency = rows.front()->latency;
  return latency ? fmt::format(", latency {} us\n", time_text(latency)) : "\n";
}

std::string cases_text(const Rows& rows) {
  Table table("<>>>>>>><");
  table.add({"case", "us", "first us", "GB/s", "ceiling us", "of ceiling", "driver us", "commands",
             "check"});
  for (const Rows& group : grouped(rows, &Result::group)) {
    for (const Result* row : group) {
      if (!row->timing) {
        table.add({row->name, "", "", "", "", "", "", "", "FAILED"});
        continue;
      }
      const double microseconds = row->timing->median.count();
      table.add({row->name, figure_text(microseconds), time_text(row->timing->first),
                 figure_text(static_cast<double>(row->bytes) / microseconds / 1e3),
                 time_text(row->ceiling), percent_text(of_ceiling(*row)), time_text(row->driver),
                 std::to_string(row->commands), row->error ? "FAILED" : "ok"});
    }
  }
  return table.text() + '\n';
}

std::string_view size_class(const Result& row) {
  if (row.bytes < 64 << 10) return "under 64 KiB";
  if (row.bytes < 1 << 20) return "64 KiB to 1 MiB";
  return row.bytes <= 16 << 20 ? "1 to 16 MiB" : "over 16 MiB";
}

std::string worst_text(Rows rows, const Sweep& sweep) {
  std::erase_if(rows, [](const Result* row) { return !of_ceiling_and_latency(*row); });
  std::sort(rows.begin(), rows.end(), [](const Result* a, const Result* b) {
    return of_ceiling_and_latency(*a) < of_ceiling_and_latency(*b);
  });
  rows.resize(std::min(rows.size(), kWorstCases));
  Table table("<>>>>><");
  table.add({"worst cases", "reached", "payload", "us", "first us", "ceiling us", "shape"});
  for (const Result* row : rows) {
    table.add({row->name, percent_text(of_ceiling_and_latency(*row)), size_text(row->bytes),
               time_text(row->timing->median), time_text(row->timing->first),
               time_text(row->ceiling), sweep.shapes.at(row->name)});
  }
  return table.text() + '\n';
}

/// Each route that ran as `describe` has it, then the skips, the failures and the count of each.
template <class Row, class Describe>
std::string by_route(std::span<const Row> results, const Describe& describe) {
  std::vector<const Row*> rows;
  std::string failures;
  std::size_t failed = 0;
  for (const Row& row : results) {
    rows.push_back(&row);
    if (!row.error) continue;
    failures += printable(fmt::format("FAILED: {} on {}: {}", row.name, row.route, *row.error));
    failures += '\n';
    ++failed;
  }

  std::string tables;
  std::string skips;
  std::size_t skipped = 0;
  for (const auto& route : grouped(rows, &Outcome::route)) {
    const Outcome& first = *route.front();
    if (first.skipped) {
      skips +=
          fmt::format("{}: {} skipped: {}\n", first.route, route.size(), printable(*first.skipped));
      skipped += route.size();
    } else {
      tables += first.route + (first.device ? " on " + printable(*first.device) : "");
      tables += describe(route);
    }
  }
  return fmt::format("{}{}{}{} verified, {} failed, {} skipped\n", tables, skips, failures,
                     results.size() - failed - skipped, failed, skipped);
}

}  // namespace

std::string bench_text(std::span<const Result> results) {
  return by_route(results, [](const Rows& rows) {
    Summary summary("of ceiling", of_ceiling);
    summary.add_groups(rows);
    return latency_text(rows) + cases_text(rows) + summary.text();
  });
}

std::string sweep_text(std::span<const Result> results, const Sweep& sweep) {
  return by_route(results, [&](Rows rows) {
    Summary summary("of ceiling plus latency", of_ceiling_and_latency);
    std::sort(rows.begin(), rows.end(),
              [](const Result* a, const Result* b) { return a->bytes < b->bytes; });
    for (const Rows& sized : grouped(rows, size_class)) {
      summary.add(std::string(size_class(*sized.front())), sized);
    }
    std::sort(rows.begin(), rows.end(),
              [](const Result* a, const Result* b) { return a->group < b->group; });
    summary.add_groups(rows);
    return latency_text(rows) + summary.text() + worst_text(rows, sweep);
  });
}

std::string load_text(std::span<const LoadResult> results) {
  return by_route(results, [](std::vector<const LoadResult*> rows) -> std::string {
    std::erase_if(rows, [](const LoadResult* row) { return row->error.has_value(); });
    if (rows.empty()) return "\n";
    std::vector<std::string> cells;
    for (const Figure& figure : rows.front()->figures) cells.emplace_back(figure.heading);
    Table table(std::string(cells.size(), '>'));
    table.add(cells);
    for (const LoadResult* row : rows) {
      cells.clear();
      for (const Figure& figure : row->figures) {
        cells.push_back(figure.whole ? std::to_string(std::llround(figure.value))
                                     : figure_text(figure.value));
      }
      table.add(cells);
    }
    return '\n' + table.text() + '\n';
  });
}

}  // namespace ferry::harness
