#include "tests/model/board.h"

#include <cstring>

namespace ferry::model {
namespace {

using Cell = std::uint32_t;
using MoveKind = Board::Move::Kind;

}  // namespace

Board::Board(std::span<const conformance::Place> places, std::int64_t side,
             conformance::Random& random)
    : side_(side) {
  // Most lie in one place, since only transfers of one channel can follow one another there.
  const std::size_t usual = random.below(places.size());
  while (regions_.size() < kArrays) {
    conformance::Region& region =
        regions_.emplace_back(places[random.one_in(3) ? random.below(places.size()) : usual],
                              static_cast<std::size_t>(side * side) * sizeof(Cell), random);
    region.after = region.before;
    region.upload();
  }
}

Board::Move Board::draw(std::uint64_t seed) const {
  conformance::Random random(seed);
  Move move{.kind = static_cast<MoveKind>(random.below(static_cast<std::size_t>(MoveKind::count))),
            .from = random.below(kArrays),
            .to = random.below(kArrays),
            .value = static_cast<Cell>(random.bits())};
  if (random.one_in(4)) move.kind = MoveKind::add;
  if (move.kind == MoveKind::fill) move.from.reset();
  const std::int64_t rows = random.between(1, side_);
  const std::int64_t columns = random.one_in(2) ? side_ : random.between(1, side_);
  const auto somewhere = [&](std::int64_t height, std::int64_t width) {
    return Box{{random.between(0, side_ - height), random.between(0, side_ - width)},
               {height, width}};
  };
  move.source =
      move.kind == MoveKind::transpose ? somewhere(columns, rows) : somewhere(rows, columns);
  move.destination = somewhere(rows, columns);
  if (move.kind == MoveKind::gather || move.kind == MoveKind::scatter) {
    while (std::ssize(move.rows) < rows) move.rows.push_back(random.between(0, rows - 1));
  }
  if (move.kind == MoveKind::late) move.value = static_cast<Cell>(random.between(0, rows));
  return move;
}

View Board::array(std::size_t number, const Box& box) const {
  return regions_[number]
      .view(Layout::dense(row_major(side_, side_), sizeof(Cell)), 0)
      .as(Scalar::uint32)
      .crop(box)
      .starting_at({0, 0});
}

Transfer Board::transfer(const Move& move) const {
  const View to = array(move.to, move.destination);
  if (!move.from) return {.from = constant(move.value), .to = to};
  const View from = array(*move.from, move.source);
  switch (move.kind) {
    case MoveKind::transpose: return {.from = from.permute({1, 0}), .to = to};
    case MoveKind::add: return {.from = from, .to = to, .with = sum<Cell>()};
    case MoveKind::gather: return {.from = from.at(index_list(move.rows)), .to = to};
    case MoveKind::scatter: return {.from = from, .to = to.at(index_list(move.rows))};
    case MoveKind::late:
      return {.from = from, .to = to, .late = late({.count = view(&move.value, Shape())})};
    default: return {.from = from, .to = to};
  }
}

void Board::apply(const Move& move) {
  const auto offset = [&](const Box& box, std::int64_t row, std::int64_t column) {
    return ((box.lo[0] + row) * side_ + box.lo[1] + column) * std::int64_t{sizeof(Cell)};
  };
  const std::vector<std::byte> source = regions_[move.from.value_or(0)].after;
  std::byte* destination = regions_[move.to].after.data();
  const std::int64_t rows = move.kind == MoveKind::late ? move.value : move.destination.extents[0];
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t picked = move.rows.empty() ? row : move.rows[static_cast<std::size_t>(row)];
    for (std::int64_t column = 0; column < move.destination.extents[1]; ++column) {
      const std::int64_t from =
          move.kind == MoveKind::transpose
              ? offset(move.source, column, row)
              : offset(move.source, move.kind == MoveKind::gather ? picked : row, column);
      std::byte* to = destination + offset(move.destination,
                                           move.kind == MoveKind::scatter ? picked : row, column);
      Cell cell = move.from ? detail::load<Cell>(source.data() + from) : move.value;
      if (move.kind == MoveKind::add) cell += detail::load<Cell>(to);
      std::memcpy(to, &cell, sizeof cell);
    }
  }
}

std::string Board::compare() const {
  std::string wrong;
  for (std::size_t i = 0; i < kArrays; ++i) {
    if (!spoilt_.at(i)) wrong += regions_[i].compare(regions_[i].after);
  }
  return wrong;
}

}  // namespace ferry::model
