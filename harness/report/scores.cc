#include "harness/report/scores.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ferry::harness {
namespace {

std::optional<double> over(const std::optional<Microseconds>& time, const Result& row) {
  if (!time || !row.sound()) return {};
  return *time / row.timing->median;
}

}  // namespace

std::optional<double> of_ceiling(const Result& row) { return over(row.ceiling, row); }

std::optional<double> over_best_peer(const Result& row) {
  const PeerResult* best = row.best_peer();
  return best != nullptr ? over(best->time, row) : std::nullopt;
}

Score over_peer(std::string name) {
  return [name = std::move(name)](const Result& row) { return over(row.time_of(name), row); };
}

double gigabytes_a_second(std::int64_t bytes, Microseconds time) {
  return static_cast<double>(bytes) / time.count() / 1e3;
}

std::optional<Statistics> statistics(const Rows& rows, const Score& score) {
  std::vector<double> scores;
  double logarithms = 0;
  for (const Result* row : rows) {
    if (const auto value = score(*row)) logarithms += std::log(scores.emplace_back(*value));
  }
  if (scores.empty()) return {};
  std::sort(scores.begin(), scores.end());
  return Statistics{.count = scores.size(),
                    .geometric_mean = std::exp(logarithms / static_cast<double>(scores.size())),
                    .median = scores[(scores.size() - 1) / 2],
                    .lowest = scores.front()};
}

std::vector<std::string> peer_names(const Rows& rows) {
  std::set<std::string> names;
  for (const Result* row : rows) {
    for (const PeerResult& peer : row->peers) names.insert(peer.name);
  }
  return {names.begin(), names.end()};
}

std::string circumstances(const Outcome& row) {
  return row.device + (row.device.empty() || row.conditions.empty() ? "" : ", ") + row.conditions;
}

}  // namespace ferry::harness
