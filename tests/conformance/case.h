#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/conformance/indexing.h"
#include "tests/conformance/suite.h"

namespace ferry::conformance {

/// One random transfer, its data, and the bytes that every allocation must hold afterwards.
class Case {
 public:
  Case(const Scope& scope, std::uint64_t seed);

  bool may_fail() const { return some_bad_; }
  const Transfer& transfer() const { return transfer_; }
  Event submit(Engine& engine, const Events& after);
  /// Overwrites the source and the indices, where they are on the host, as soon as `submitted` says
  /// that they are free. The event that it gives completes once they are put back, after the end.
  Event spoil_source_when_free(const Event& submitted) const;
  /// Empty if the status and every byte are right; otherwise what is wrong.
  std::string check(const Status& status) const;
  /// Empty if no byte has changed; otherwise where one has.
  std::string check_untouched() const;
  /// Puts every byte back, for another run.
  void reset();

 private:
  Point draw_extents(std::size_t rank, std::int64_t volume);
  void draw_shape();
  void draw_fields();
  void draw_sides();
  ModelSide draw_direct(const Box& bounds, const Sizes& sizes, const Palette& palette);
  ModelSide draw_indexed(const Sizes& sizes, const Palette& palette, bool unique, Box bounds);
  ModelSide draw_constant();
  void draw_domain();
  void draw_late();
  void prepare_values(const Array& array, const Sizes& sizes, std::int64_t value_size);
  void run_reference();
  void move(const Point& from, const Point& to);

  const Scope& scope_;
  std::uint64_t seed_;
  Random random_;
  ArrayMaker maker_{random_};

  bool gathers_ = false;
  bool scatters_ = false;
  bool fills_ = false;
  bool some_bad_ = false;
  bool has_window_ = false;
  std::optional<Combiner> combiner_;
  Sizes from_sizes_;
  Sizes to_sizes_;
  Point extents_;
  /// The leading dimensions, which a domain covers.
  std::size_t point_rank_ = 0;
  bool same_corner_ = false;
  std::vector<std::byte> value_;
  ModelSide from_;
  ModelSide to_;

  /// The points that move, from the corner of each side's selection.
  std::vector<Box> boxes_;
  std::int64_t from_offset_ = 0;
  std::int64_t to_offset_ = 0;
  Transfer transfer_;

  std::int64_t bad_count_ = 0;
  std::int64_t first_bad_ = 0;
};

}  // namespace ferry::conformance
