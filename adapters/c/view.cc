#include "adapters/c/descriptors.h"

using namespace ferry;
using namespace ferry::c;

namespace {

std::vector<View> views_of(FerryView* const* views, std::size_t count, const char* name) {
  std::vector<View> all;
  for (const FerryView* view : list(views, count, name, kMaxBoxes)) {
    all.push_back(view_of(view, name));
  }
  return all;
}

/// Makes what `change` makes of a view.
template <class Change>
FerryCode derive(const FerryView* view, FerryView** result, FerryStatus* status, Change change) {
  return make(result, "result", status, [&] { return change(view_of(view, "view")); });
}

}  // namespace

FerryView* ferry::c::handle_to(Side side) { return new FerryView{std::move(side)}; }

FerryCode ferry_view_of_array(const FerryArray* array, FerryView** view, FerryStatus* status) {
  return make(view, "view", status, [&] { return view_of(need(array, "array")); });
}

FerryCode ferry_view_of_layout(const FerryBase* base, const FerryLayout* layout, FerryView** view,
                               FerryStatus* status) {
  return make(view, "view", status, [&] {
    const FerryBase& given = need(base, "base");
    return View(base_of(given), need(layout, "layout").layout, scalar_of(given.scalar));
  });
}

FerryCode ferry_view_of_fields(FerryView* const* views, size_t count, FerryView** view,
                               FerryStatus* status) {
  return make(view, "view", status,
              [&] { return View::of_fields(views_of(views, count, "views")); });
}

FerryCode ferry_view_of_pieces(FerryView* const* pieces, size_t count, FerryView** view,
                               FerryStatus* status) {
  return make(view, "view", status,
              [&] { return View::of_pieces(views_of(pieces, count, "pieces")); });
}

void ferry_view_release(FerryView* view) { delete view; }

FerryCode ferry_view_bounds(const FerryView* view, FerryBox* bounds, FerryStatus* status) {
  return give(bounds, "bounds", status, [&] {
    const Box& box = need(view, "view").side.bounds();
    return FerryBox{box.rank(), box.extents.data(), box.lo.data()};
  });
}

FerryCode ferry_view_slice(const FerryView* view, const FerryBox* box, FerryView** result,
                           FerryStatus* status) {
  return derive(view, result, status, [&](const View& old) {
    return old.crop(box_of(need(box, "box"))).starting_at(Point::filled(old.rank(), 0));
  });
}

FerryCode ferry_view_crop(const FerryView* view, const FerryBox* box, FerryView** result,
                          FerryStatus* status) {
  return derive(view, result, status,
                [&](const View& old) { return old.crop(box_of(need(box, "box"))); });
}

FerryCode ferry_view_window(const FerryView* view, const FerryBox* box, FerryView** result,
                            FerryStatus* status) {
  return derive(view, result, status,
                [&](const View& old) { return old.window(box_of(need(box, "box"))); });
}

FerryCode ferry_view_starting_at(const FerryView* view, const int64_t* lo, FerryView** result,
                                 FerryStatus* status) {
  return derive(view, result, status,
                [&](const View& old) { return old.starting_at(point_of(lo, old.rank(), "lo")); });
}

FerryCode ferry_view_permute(const FerryView* view, const int64_t* order, FerryView** result,
                             FerryStatus* status) {
  return derive(view, result, status,
                [&](const View& old) { return old.permute(point_of(order, old.rank(), "order")); });
}

FerryCode ferry_view_flip(const FerryView* view, size_t dimension, FerryView** result,
                          FerryStatus* status) {
  return derive(view, result, status, [&](const View& old) { return old.flip(dimension); });
}

FerryCode ferry_view_remap(const FerryView* view, const FerryBox* bounds, const int64_t* matrix,
                           const int64_t* offset, FerryView** result, FerryStatus* status) {
  return derive(view, result, status, [&](const View& old) {
    const Box box = box_of(need(bounds, "bounds"));
    const auto factors = list(matrix, old.rank() * box.rank(), "matrix");
    AffineMap map{.offset = point_of(offset, old.rank(), "offset")};
    for (std::size_t row = 0; row < old.rank(); ++row) {
      map.matrix.emplace_back(factors.subspan(row * box.rank(), box.rank()));
    }
    return old.remap(box, map);
  });
}

FerryCode ferry_view_fields(const FerryView* view, const int64_t* numbers, size_t count,
                            FerryView** result, FerryStatus* status) {
  return derive(view, result, status, [&](const View& old) {
    const auto all = list(numbers, count, "numbers", kMaxFields);
    return old.fields({all.begin(), all.end()});
  });
}

FerryCode ferry_view_subfield(const FerryView* view, int64_t offset, int64_t size,
                              FerryView** result, FerryStatus* status) {
  return derive(view, result, status, [&](const View& old) { return old.subfield(offset, size); });
}

FerryCode ferry_view_as(const FerryView* view, FerryScalar scalar, FerryView** result,
                        FerryStatus* status) {
  return derive(view, result, status, [&](const View& old) { return old.as(scalar_of(scalar)); });
}

FerryCode ferry_view_at(const FerryView* view, const FerryView* indices, FerryView** result,
                        FerryStatus* status) {
  return derive(view, result, status,
                [&](const View& target) { return target.at(need(indices, "indices").side); });
}

FerryCode ferry_view_at_ranges(const FerryView* view, const FerryView* ranges, int64_t count,
                               FerryView** result, FerryStatus* status) {
  return derive(view, result, status, [&](const View& target) {
    return target.at_ranges(need(ranges, "ranges").side, count);
  });
}

FerryCode ferry_index_list(const void* list, size_t count, size_t element_size, FerryScalar scalar,
                           FerryView** view, FerryStatus* status) {
  return make(view, "view", status, [&] {
    const std::size_t most = kMaxConstantBytes / std::max<std::size_t>(element_size, 1);
    if (count > most) refuse_count("list", count, most);
    return index_list(bytes_of(list, count * element_size, "list"), element_size,
                      scalar_of(scalar));
  });
}

FerryCode ferry_constant(const void* value, size_t size, FerryScalar scalar, FerryView** view,
                         FerryStatus* status) {
  return make(view, "view", status,
              [&] { return constant_bytes(bytes_of(value, size, "value"), scalar_of(scalar)); });
}

FerryBuffer* ferry::c::handle_to(Buffer buffer) { return new FerryBuffer{std::move(buffer)}; }

FerryCode ferry_buffer_adopt(const FerryBase* base, size_t size, void (*release)(void* context),
                             void* context, FerryBuffer** buffer, FerryStatus* status) {
  struct Owner {
    ~Owner() {
      if (release != nullptr) release(context);
    }
    void (*release)(void*) = nullptr;
    void* context = nullptr;
  };
  return give(buffer, "buffer", status, [&] {
    const Base bytes = base_of(need(base, "base"));
    if (size != 0) need(bytes.address, "address");
    const auto owner = std::make_shared<Owner>();
    FerryBuffer* made =
        handle_to(Buffer::adopt({owner, bytes.address}, size, bytes.memory,
                                bytes.writable ? Access::read_write : Access::read));
    owner->release = release;
    owner->context = context;
    return made;
  });
}

FerryCode ferry_buffer_info(const FerryBuffer* buffer, FerryBufferInfo* info, FerryStatus* status) {
  return give(info, "info", status, [&] {
    const Buffer& bytes = need(buffer, "buffer").buffer;
    return FerryBufferInfo{.address = bytes.data(),
                           .size = bytes.size(),
                           .memory = {bytes.memory().id},
                           .read_only = bytes.access() == Access::read,
                           .view = &buffer->whole};
  });
}

FerryCode ferry_buffer_view(const FerryBuffer* buffer, const FerryLayout* layout, int64_t offset,
                            FerryScalar scalar, FerryView** view, FerryStatus* status) {
  return make(view, "view", status, [&] {
    return need(buffer, "buffer")
        .buffer.view(need(layout, "layout").layout, offset, scalar_of(scalar));
  });
}

void ferry_buffer_release(FerryBuffer* buffer) { delete buffer; }
