#pragma once

// A case of a workload file, checked and with its defaults filled in; see docs/workloads.md.

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "ferry/box.h"
#include "harness/workload/route.h"

namespace ferry::harness {

enum class Op : std::uint8_t { copy, fill, reduce, gather, scatter, scatter_add, gather_ranges };
enum class Requests : std::uint8_t { one, per_piece, chain };
enum class PieceKind : std::uint8_t { runs, blocks, tiles, shell, whole };
enum class IndexOrder : std::uint8_t { random, sorted, clustered, repeated };

struct Storage {
  Box box{};
  Point order{};
  bool interleaved = false;
  std::int64_t offset = 0;  ///< Of the first byte, from an aligned address.
};

struct PieceRule {
  PieceKind kind = PieceKind::whole;
  Point size{};  ///< The one number of the kind, or the two of a tile.
};

struct Indexing {
  Point target{};
  std::int64_t index_bytes = 8;
  std::int64_t max_length = 1;
  IndexOrder order = IndexOrder::random;
};

inline std::int64_t product(const Point& extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies());
}

struct Case {
  std::string name{};
  std::string group{};
  Op op = Op::copy;
  std::vector<std::int64_t> fields{};
  std::int64_t field_repeat = 1;
  Point extents{};
  Storage source{};
  Storage destination{};
  PieceRule pieces{};
  Requests requests = Requests::one;
  std::int64_t chain_length = 1;
  Indexing indexing{};
  bool unique = false;
  bool exclusive = false;
  std::vector<Route> routes{};
  std::string text{};  ///< The case as JSON, for other programs.

  bool gathers() const { return op == Op::gather || op == Op::gather_ranges; }
  bool scatters() const { return op == Op::scatter || op == Op::scatter_add; }
  bool indirect() const { return gathers() || scatters(); }
  bool sums() const { return op == Op::reduce || op == Op::scatter_add; }
  /// The bytes of all the fields of one point.
  std::int64_t record_size() const {
    return field_repeat * std::accumulate(fields.begin(), fields.end(), std::int64_t{0});
  }
  std::vector<std::int64_t> field_sizes() const {
    std::vector<std::int64_t> sizes;
    for (std::int64_t i = 0; i < field_repeat; ++i) {
      sizes.insert(sizes.end(), fields.begin(), fields.end());
    }
    return sizes;
  }
};

}  // namespace ferry::harness
