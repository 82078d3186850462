#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tests/conformance/region.h"

namespace ferry::model {

/// A few square arrays that the transfers of a graph share, so that their order shows in the bytes.
class Board {
 public:
  static constexpr std::size_t kArrays = 6;

  /// One transfer between rectangles, which may lie in one array and overlap.
  struct Move {
    enum class Kind : std::uint8_t { copy, transpose, add, fill, gather, scatter, late, count };

    Kind kind = Kind::copy;
    std::optional<std::size_t> from{};
    std::size_t to = 0;
    Box source{};
    Box destination{};
    std::vector<std::int64_t> rows{};  ///< For a gather or a scatter.
    std::uint32_t value = 0;           ///< Of a fill, or the late count of rows.

    /// Whether it needs no order against others like it on the same destination.
    bool commutes() const { return kind == Kind::add && from != to; }
  };

  Board(std::span<const conformance::Place> places, std::int64_t side, conformance::Random& random);

  Move draw(std::uint64_t seed) const;
  /// It may point into `move`.
  Transfer transfer(const Move& move) const;
  /// Does to the expected bytes what the transfer should do to the real ones.
  void apply(const Move& move);
  /// Stops expecting anything of the move's destination.
  void spoil(const Move& move) { spoilt_.at(move.to) = true; }
  /// Empty if the bytes are as expected.
  std::string compare() const;

 private:
  View array(std::size_t number, const Box& box) const;

  std::int64_t side_;
  std::deque<conformance::Region> regions_;
  std::array<bool, kArrays> spoilt_{};
};

}  // namespace ferry::model
