#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/report/report.h"
#include "harness/report/scores.h"
#include "harness/report/table.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

constexpr std::size_t kWorstCases = 15;

std::optional<double> of_ceiling_and_latency(const Result& row) {
  const std::optional<double> fraction = of_ceiling(row);
  if (!fraction) return {};
  return *fraction + row.latency.value_or(Microseconds()) / row.timing->median;
}

std::optional<double> first_of_ceiling_and_latency(const Result& row) {
  const std::optional<double> fraction = of_ceiling_and_latency(row);
  if (!fraction) return {};
  return *fraction * (row.timing->median / row.timing->first);
}

std::string time_text(const std::optional<Microseconds>& time) {
  return time ? figure_text(time->count()) : "";
}

std::string times_text(double ratio) { return figure_text(ratio) + 'x'; }

/// A table of the scores of sets of rows.
class Summary {
 public:
  Summary(std::string title, std::string (*format)(double)) : format_(format) {
    table_.add({std::move(title), "cases", "geometric mean", "median", "worst"});
  }

  void add(const std::string& label, const Rows& rows, const Score& score) {
    const std::optional<Statistics> all = statistics(rows, score);
    if (!all || label.empty()) return;
    table_.add({label, std::to_string(all->count), format_(all->geometric_mean),
                format_(all->median), format_(all->lowest)});
    empty_ = false;
  }
  void add_groups(const Rows& rows, const Score& score) {
    for (const Rows& group : grouped(rows, &Result::group)) add(group.front()->group, group, score);
    add("all", rows, score);
  }
  std::string text() const { return empty_ ? "" : table_.text() + '\n'; }

 private:
  std::string (*format_)(double);
  Table table_{"<>>>>"};
  bool empty_ = true;
};

std::string latency_text(const Rows& rows) {
  const std::optional<Microseconds>& latency = rows.front()->latency;
  return latency ? fmt::format(", latency {} us\n", time_text(latency)) : "\n";
}

std::vector<std::string> figures_of(const Result& row, bool ceilings,
                                    const std::vector<std::string>& peers) {
  std::vector<std::string> cells{row.name, row.error ? "FAILED" : "ok"};
  if (!row.timing) return cells;
  const std::optional<double> fraction = of_ceiling(row);
  cells.insert(cells.end(), {time_text(row.timing->median), time_text(row.timing->first),
                             figure_text(gigabytes_a_second(row.bytes, row.timing->median)),
                             std::to_string(row.commands)});
  if (ceilings) {
    cells.insert(cells.end(), {time_text(row.ceiling), fraction ? percent_text(*fraction) : ""});
  }
  for (const std::string& peer : peers) {
    const std::optional<double> ratio = over_peer(peer)(row);
    cells.insert(cells.end(), {time_text(row.time_of(peer)), ratio ? times_text(*ratio) : ""});
  }
  return cells;
}

std::string cases_text(const Rows& rows) {
  const std::vector<std::string> peers = peer_names(rows);
  std::vector<std::string> headings{"case", "check", "us", "first us", "GB/s", "commands"};
  const bool ceilings = statistics(rows, of_ceiling).has_value();
  if (ceilings) headings.insert(headings.end(), {"ceiling us", "of ceiling"});
  for (const std::string& peer : peers) headings.insert(headings.end(), {peer + " us", "ratio"});
  Table table("<<" + std::string(headings.size() - 2, '>'));
  table.add(headings);
  for (const Rows& group : grouped(rows, &Result::group)) {
    for (const Result* row : group) table.add(figures_of(*row, ceilings, peers));
  }
  return table.text() + '\n';
}

std::string peers_text(const Rows& rows) {
  Summary summary("over the best peer", times_text);
  summary.add_groups(rows, over_best_peer);
  for (const std::string& peer : peer_names(rows)) {
    summary.add("all, over " + peer, rows, over_peer(peer));
  }
  return summary.text();
}

/// The geometric means of every route together, and why any peer has no time.
std::string closing_text(std::span<const Result> results) {
  std::string text;
  const std::vector<Rows> routes = sections(results);
  const auto has_peers = [](const Rows& rows) { return statistics(rows, over_best_peer); };
  if (std::count_if(routes.begin(), routes.end(), has_peers) > 1) {
    text = "All routes\n" + peers_text(rows_of(results));
  }
  for (const Result& row : results) {
    for (const PeerResult& peer : row.peers) {
      if (peer.time) continue;
      text += printable(fmt::format("{} has no time for {} on {}: {}", peer.name, row.name,
                                    row.route, peer.error));
      text += '\n';
    }
  }
  return text;
}

std::string size_class(const Result& row) {
  if (row.bytes < 64 << 10) return "under 64 KiB";
  if (row.bytes < 1 << 20) return "64 KiB to 1 MiB";
  return row.bytes <= 16 << 20 ? "1 to 16 MiB" : "over 16 MiB";
}

std::string worst_text(Rows rows, const Sweep& sweep) {
  std::erase_if(rows, [](const Result* row) { return !of_ceiling_and_latency(*row); });
  if (rows.empty()) return {};
  std::sort(rows.begin(), rows.end(), [](const Result* a, const Result* b) {
    return of_ceiling_and_latency(*a) < of_ceiling_and_latency(*b);
  });
  rows.resize(std::min(rows.size(), kWorstCases));
  Table table("<>>>>><");
  table.add({"worst cases", "reached", "payload", "us", "first us", "ceiling us", "shape"});
  for (const Result* row : rows) {
    table.add({row->name, percent_text(*of_ceiling_and_latency(*row)), size_text(row->bytes),
               time_text(row->timing->median), time_text(row->timing->first),
               time_text(row->ceiling), sweep.shapes.at(row->name)});
  }
  return table.text() + '\n';
}

/// Each route that ran as `describe` has it, `closing`, the skips, the failures and their counts.
template <class Row, class Describe>
std::string by_route(std::span<const Row> results, const std::string& closing,
                     const Describe& describe) {
  std::string failures;
  std::size_t failed = 0;
  for (const Row& row : results) {
    if (!row.error) continue;
    failures += printable(fmt::format("FAILED: {} on {}: {}", row.name, row.route, *row.error));
    failures += '\n';
    ++failed;
  }

  std::string tables;
  std::string skips;
  std::size_t skipped = 0;
  for (const auto& route : sections(results)) {
    const Outcome& first = *route.front();
    if (first.skipped) {
      skips +=
          printable(fmt::format("{}: {} skipped: {}", first.route, route.size(), *first.skipped));
      skips += '\n';
      skipped += route.size();
    } else {
      const std::string detail = circumstances(first);
      tables += printable(first.route + (detail.empty() ? "" : " (" + detail + ')'));
      tables += describe(route);
    }
  }
  return fmt::format("{}{}{}{}{} verified, {} failed, {} skipped\n", tables, closing, skips,
                     failures, results.size() - failed - skipped, failed, skipped);
}

}  // namespace

std::string bench_text(std::span<const Result> results) {
  return by_route(results, closing_text(results), [](const Rows& rows) {
    Summary summary("of ceiling", percent_text);
    summary.add_groups(rows, of_ceiling);
    return latency_text(rows) + cases_text(rows) + summary.text() + peers_text(rows);
  });
}

std::string sweep_text(std::span<const Result> results, const Sweep& sweep) {
  return by_route(results, closing_text(results), [&](Rows rows) {
    Summary summary("of ceiling plus latency", percent_text);
    std::sort(rows.begin(), rows.end(),
              [](const Result* a, const Result* b) { return a->bytes < b->bytes; });
    for (const Rows& sized : grouped(rows, size_class)) {
      summary.add(size_class(*sized.front()), sized, of_ceiling_and_latency);
    }
    std::sort(rows.begin(), rows.end(),
              [](const Result* a, const Result* b) { return a->group < b->group; });
    summary.add_groups(rows, of_ceiling_and_latency);
    summary.add("all, first calls", rows, first_of_ceiling_and_latency);
    const std::string worst = worst_text(rows, sweep);
    return latency_text(rows) + summary.text() + peers_text(rows) +
           (worst.empty() ? cases_text(rows) : worst);
  });
}

std::string load_text(std::span<const LoadResult> results) {
  return by_route(results, "", [](std::vector<const LoadResult*> rows) -> std::string {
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
