#include "adapters/c/descriptors.h"

using namespace ferry;
using namespace ferry::c;

namespace {

std::vector<std::int64_t> sizes_of(const std::int64_t* sizes, std::size_t count) {
  const auto all = list(sizes, count, "sizes", kMaxFields);
  return {all.begin(), all.end()};
}

/// Makes the layout that `lay_out` gives a shape.
template <class LayOut>
FerryCode make_layout(const FerryShape* shape, FerryLayout** layout, FerryStatus* status,
                      LayOut lay_out) {
  return make(layout, "layout", status, [&] { return lay_out(shape_of(need(shape, "shape"))); });
}

}  // namespace

FerryCode ferry_layout_dense(const FerryShape* shape, int64_t element_size, FerryLayout** layout,
                             FerryStatus* status) {
  return make_layout(shape, layout, status,
                     [&](const Shape& points) { return Layout::dense(points, element_size); });
}

FerryCode ferry_layout_strided(const FerryBox* bounds, const FerryField* fields, size_t count,
                               FerryLayout** layout, FerryStatus* status) {
  return make(layout, "layout", status, [&] {
    const Box box = box_of(need(bounds, "bounds"));
    std::vector<StridedField> all;
    for (const FerryField& field : list(fields, count, "fields", kMaxFields)) {
      all.push_back({field.offset, field.size, point_of(field.strides, box.rank(), "strides"),
                     field.count != 0 ? field.count : 1, field.spacing});
    }
    return Layout::strided(box, all);
  });
}

FerryCode ferry_layout_struct_of_arrays(const FerryShape* shape, const int64_t* sizes, size_t count,
                                        FerryLayout** layout, FerryStatus* status) {
  return make_layout(shape, layout, status, [&](const Shape& points) {
    return Layout::struct_of_arrays(points, sizes_of(sizes, count));
  });
}

FerryCode ferry_layout_array_of_structs(const FerryShape* shape, const FerryMember* members,
                                        size_t count, int64_t record_size, FerryLayout** layout,
                                        FerryStatus* status) {
  return make_layout(shape, layout, status, [&](const Shape& points) {
    std::vector<Member> all;
    for (const FerryMember& member : list(members, count, "members", kMaxFields)) {
      all.push_back({member.offset, member.size});
    }
    return Layout::array_of_structs(points, all, record_size);
  });
}

FerryCode ferry_layout_blocked(const FerryShape* shape, const int64_t* sizes, size_t count,
                               int64_t length, FerryLayout** layout, FerryStatus* status) {
  return make_layout(shape, layout, status, [&](const Shape& points) {
    return Layout::blocked(points, sizes_of(sizes, count), length);
  });
}

FerryCode ferry_layout_span(const FerryLayout* layout, int64_t* begin, int64_t* end,
                            FerryStatus* status) {
  return give(end, "end", status, [&] {
    const Range span = need(layout, "layout").layout.span();
    need(begin, "begin") = span.begin;
    return span.end;
  });
}

FerryCode ferry_layout_offset_of(const FerryLayout* layout, const int64_t* point, int64_t field,
                                 int64_t* offset, FerryStatus* status) {
  return give(offset, "offset", status, [&] {
    const Layout& whole = need(layout, "layout").layout;
    return whole.offset_of(point_of(point, whole.rank(), "point"), field);
  });
}

void ferry_layout_release(FerryLayout* layout) { delete layout; }

FerryCode ferry_domain_create(size_t rank, const int64_t* corners_and_extents, size_t count,
                              FerryDomain** domain, FerryStatus* status) {
  return make(domain, "domain", status, [&] {
    if (rank == 0 || rank > kMaxRank) {
      throw Error(rank == 0 ? Code::invalid_argument : Code::limit_exceeded,
                  "a list of boxes has a rank from 1 to " + std::to_string(kMaxRank) + ", not " +
                      std::to_string(rank));
    }
    list(corners_and_extents, count, "corners_and_extents", kMaxBoxes);
    return Domain(rank, {corners_and_extents, corners_and_extents + 2 * rank * count});
  });
}

FerryCode ferry_domain_volume(const FerryDomain* domain, int64_t* volume, FerryStatus* status) {
  return give(volume, "volume", status, [&] { return need(domain, "domain").domain.volume(); });
}

void ferry_domain_release(FerryDomain* domain) { delete domain; }
