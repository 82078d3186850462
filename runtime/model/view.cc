// Views, their fields, and views made of other views.

#include "ferry/view.h"

#include <algorithm>
#include <map>

#include "runtime/model/arithmetic.h"
#include "runtime/model/box_tree.h"
#include "runtime/model/parts.h"
#include "runtime/model/refusal.h"

namespace ferry {
namespace {

using namespace runtime;

/// Collects the parts of several views. Views of one array share a base, so that their fields can
/// merge again.
class Assembly {
 public:
  explicit Assembly(const std::vector<View>& views) {
    if (views.empty()) refuse("a view cannot be made of no views");
    scalar = views[0].scalar();
    parts.reserve(views.size());
  }

  void add(const View& view, std::int64_t first_field) {
    if (view.bases().empty()) refuse("one of the views is empty: it was never given an array");
    if (view.is_window()) refuse("a window cannot be part of a view: take it from the whole");
    if (view.scalar() != scalar) scalar = Scalar::unknown;
    for (Part part : view.layout().parts()) {
      const Base& base = view.bases()[part.base];
      const auto [entry, added] = numbers_.try_emplace(
          {base.address, base.memory.id, base.writable, base.owned}, bases.size());
      if (added) bases.push_back(base);
      part.base = entry->second;
      part.first_field += first_field;
      parts.push_back(std::move(part));
    }
  }

  Layout::Parts parts;
  View::Bases bases;
  Scalar scalar;

 private:
  std::map<std::tuple<std::byte*, std::uint32_t, bool, bool>, std::uint32_t> numbers_;
};

}  // namespace

View::View(Base base, Layout layout, Scalar scalar) : layout_(std::move(layout)), scalar_(scalar) {
  if (std::ranges::any_of(layout_.parts(), &Part::base)) {
    refuse("the layout comes from a view of several arrays, and cannot count from one base");
  }
  bases_.push_back(std::move(base));
}

// Requests often make their views afresh. With the checks inlined, these take a sixth less time.
[[gnu::flatten]] View::View(Base base, const Shape& shape, std::int64_t element_size, Scalar scalar)
    : layout_(Layout::dense(shape, element_size)), scalar_(scalar) {
  bases_.emplace_back() = std::move(base);
}

[[gnu::flatten]] View::View(Base base, const Box& bounds, std::int64_t element_size,
                            const Point& strides, Scalar scalar)
    : layout_(Layout::strided(bounds, element_size, strides)), scalar_(scalar) {
  bases_.emplace_back() = std::move(base);
}

View View::with(Layout layout) const {
  View result = *this;
  result.layout_ = std::move(layout);
  return result;
}

void* View::aligned_address(const Point& point, std::int64_t field, std::size_t alignment) const {
  const FieldPlace place = place_of(layout_, point, field);
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(bases_[place.base].address) +
                                 static_cast<std::uintptr_t>(place.offset);
  if (address % alignment != 0) {
    refuse("field ", field, " of the point ", point, " lies ", address % alignment,
           " bytes past a multiple of its type's alignment, ", alignment,
           "; Layout::struct_of_arrays takes an alignment");
  }
  return reinterpret_cast<void*>(address);
}

View View::of_fields(const std::vector<View>& views) {
  Assembly assembly(views);
  std::int64_t fields = 0;
  for (const View& view : views) {
    if (view.bounds() != views[0].bounds()) {
      refuse("view ", &view - views.data(), " covers ", view.bounds(), ", but view 0 covers ",
             views[0].bounds());
    }
    check_field_count(static_cast<std::size_t>(fields + view.layout().field_count()));
    assembly.add(view, fields);
    fields += view.layout().field_count();
  }
  View result;
  result.layout_ = {views[0].bounds(), std::move(assembly.parts)};
  result.bases_ = std::move(assembly.bases);
  result.scalar_ = assembly.scalar;
  return result;
}

View View::of_pieces(const std::vector<View>& pieces) {
  Assembly assembly(pieces);
  const FieldRuns fields = field_runs(pieces[0].layout().parts());
  PackedBoxes boxes(pieces[0].rank());
  Box bounds = pieces[0].bounds();
  for (const View& piece : pieces) {
    if (piece.rank() != boxes.rank() || field_runs(piece.layout().parts()) != fields) {
      refuse("piece ", &piece - pieces.data(), " has rank ", piece.rank(), " and field sizes ",
             Point(piece.layout().field_sizes()), ", but piece 0 has rank ", boxes.rank(),
             " and field sizes ", Point(pieces[0].layout().field_sizes()));
    }
    assembly.add(piece, 0);
    if (piece.bounds().empty()) continue;
    bounds = boxes.size() == 0 ? piece.bounds() : hull(bounds, piece.bounds());
    boxes.push_back(piece.bounds());
  }
  const BoxTree tree = build_tree(boxes);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const auto anywhere = [](std::size_t /*node*/) { return true; };
    visit_overlapping(tree, boxes[i], anywhere, [&](std::size_t other) {
      if (other != i) refuse("the pieces ", boxes[i], " and ", boxes[other], " overlap");
      return true;
    });
  }
  View result;
  result.layout_ = {bounds, std::move(assembly.parts)};
  result.bases_ = std::move(assembly.bases);
  result.scalar_ = assembly.scalar;
  return result;
}

View View::fields(const std::vector<std::int64_t>& numbers) const {
  check_field_count(numbers.size());
  std::multimap<std::int64_t, std::int64_t> new_numbers;
  for (const std::int64_t number : numbers) {
    if (number < 0 || number >= layout_.field_count()) {
      refuse("a view with ", layout_.field_count(), " fields has no field ", number);
    }
    new_numbers.emplace(number, new_numbers.size());
  }
  Layout::Parts parts;
  for (const Part& part : layout_.parts()) {
    const auto end = new_numbers.lower_bound(part.first_field + part.field_count);
    const std::size_t before = parts.size();
    for (auto field = new_numbers.lower_bound(part.first_field); field != end; ++field) {
      parts.push_back(part);
      Part& picked = parts.back();
      picked.offset += (field->first - part.first_field) * part.field_stride;
      picked.first_field = field->second;
      picked.field_count = 1;
      picked.field_stride = 0;
    }
    std::ranges::sort(std::span(parts).subspan(before), {}, &Part::first_field);
  }
  return with({bounds(), std::move(parts)});
}

View View::subfield(std::int64_t offset, std::int64_t size) const {
  Layout::Parts parts = layout_.parts();
  for (Part& part : parts) {
    if (offset < 0 || size <= 0 || Wide{offset} + size > part.field_size) {
      refuse(size, " bytes at offset ", offset, " do not lie within field ", part.first_field,
             ", which has ", part.field_size);
    }
    part.offset += offset;
    part.field_size = size;
  }
  const bool whole_numbers = scalar_ != Scalar::unknown && (offset | size) % size_of(scalar_) == 0;
  return with({bounds(), std::move(parts)}).as(whole_numbers ? scalar_ : Scalar::unknown);
}

View View::as(Scalar scalar) const {
  View result = *this;
  result.scalar_ = scalar;
  return result;
}

}  // namespace ferry
