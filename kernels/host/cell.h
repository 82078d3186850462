#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/host/course.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// What this CPU's vectors can do for a `Cell`.
struct CellVectors {
  /// Bytes that can be permuted at will; 0 if there are no byte shuffles.
  std::int64_t width = 0;
  /// Whether a store can leave any bytes out. Otherwise it takes a run of four bytes or more.
  bool masks = false;
  /// Cells that one set of registers holds.
  std::int64_t cells = 1;
};
CellVectors cell_vectors();

/// The bytes that one load or store touches, and how they are put in order.
struct Window {
  /// For each byte of the result, the byte that it is taken from.
  std::array<std::uint8_t, kLine> picks{};
  std::uint64_t mask = 0;  ///< A bit for each byte of memory.
  bool permutes = false;

  void pick(std::int64_t to, std::int64_t from) {
    picks[to] = static_cast<std::uint8_t>(from);
    permutes |= to != from;
  }
};

/// A small box that is moved in registers. Each of its rows is one load, which is permuted so that
/// lane `j` holds all that belongs to column `j`. The lanes are transposed as a square, and each
/// column is permuted into the destination's order and stored.
///
/// A lane may hold one element, or a box of them if both sides have axes in common. So the one
/// kernel serves for transposes of any small element, channels to and from planes, tiny dimensions,
/// short rows and reversals.
struct Cell {
  /// The vectors in the square, and the lanes in each: a power of two.
  std::int64_t side = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t bytes = 0;
  /// An estimate for each element, with those that cells move twice.
  double cycles = kTuning.element_cycles;
  /// With one lane, `destination` does all the permuting.
  Window source{};
  Window destination{};
  /// Whether each column starts where the one before ends, so that its store may run over.
  bool columns_abut = false;
  /// Whether its rows are evenly spaced, and its columns too, wherever it lies.
  bool is_even = false;
  /// Where registers hold two cells: the step to the second, in bytes and in entries of the tables.
  Spot twin{};
  Spot twin_entry{};
};

/// Moves a cell at each place of a course.
using CellKernel = void (*)(const Cell& cell, const CellCourse& course);
/// Unless it `minds_end`, and so serves for courses with a `source_end`, it may read a whole vector
/// for each row.
CellKernel cell_kernel(const Cell& cell, bool is_far, bool minds_end);

}  // namespace ferry::host
