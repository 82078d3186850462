#pragma once

// What every kind of report makes of results.

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/bench/result.h"

namespace ferry::harness {

using Rows = std::vector<const Result*>;
/// A yardstick's time over Ferry's, so that more is better; nothing if the row lacks either.
using Score = std::function<std::optional<double>(const Result&)>;

std::optional<double> of_ceiling(const Result& row);
std::optional<double> over_best_peer(const Result& row);
Score over_peer(std::string name);
double gigabytes_a_second(std::int64_t bytes, Microseconds time);

struct Statistics {
  std::size_t count = 0;
  double geometric_mean = 0;
  double median = 0;
  double lowest = 0;
};

/// Nothing if no row has a score.
std::optional<Statistics> statistics(const Rows& rows, const Score& score);
/// In alphabetical order, the peers that were tried on any of the rows.
std::vector<std::string> peer_names(const Rows& rows);

/// What sets a row's route and circumstances apart, beyond the route's name.
std::string circumstances(const Outcome& row);

template <class Row>
std::vector<const Row*> rows_of(std::span<const Row> results) {
  std::vector<const Row*> rows;
  for (const Row& row : results) rows.push_back(&row);
  return rows;
}

/// The rows that share each value of `key`, in the order in which the values first appear.
template <class Row, class Key>
std::vector<std::vector<const Row*>> grouped(const std::vector<const Row*>& rows, Key key) {
  std::vector<std::vector<const Row*>> groups;
  std::map<std::string, std::size_t> numbers;
  for (const Row* row : rows) {
    const auto [entry, is_new] = numbers.try_emplace(std::invoke(key, *row), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(row);
  }
  return groups;
}

/// The rows that belong in one table: of one route, run or skipped under the same circumstances.
template <class Row>
std::vector<std::vector<const Row*>> sections(std::span<const Row> results) {
  return grouped(rows_of(results), [](const Outcome& row) {
    return row.route + '\n' + row.machine + '\n' + circumstances(row) + (row.skipped ? "\n" : "") +
           row.skipped.value_or("");
  });
}

}  // namespace ferry::harness
