#pragma once

#include <bitset>
#include <string_view>

#include "ferry/limits.h"
#include "runtime/model/refusal.h"

namespace ferry::runtime {

inline void check_permutation(const Point& order, std::size_t rank, std::string_view name) {
  std::bitset<kMaxRank> seen;
  for (const std::int64_t dimension : order) {
    const auto d = static_cast<std::size_t>(dimension);
    if (d < rank) seen.set(d);
  }
  if (order.size() != rank || seen.count() != rank) {
    refuse(name, " ", order, " must list each of the ", rank, " dimensions once");
  }
}

}  // namespace ferry::runtime
