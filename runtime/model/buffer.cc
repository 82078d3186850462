#include "ferry/buffer.h"

#include "runtime/model/arithmetic.h"
#include "runtime/model/parts.h"
#include "runtime/model/refusal.h"

namespace ferry {

Buffer::Buffer(std::shared_ptr<void> bytes, std::size_t size, Memory memory, Layout layout,
               std::int64_t offset, Scalar scalar, Access access)
    : bytes_(std::move(bytes)), size_(size), memory_(memory), access_(access) {
  View::operator=(view(std::move(layout), offset, scalar));
}

[[gnu::flatten]] Buffer Buffer::adopt(std::shared_ptr<void> owner, Base base, const Box& bounds,
                                      std::int64_t element_size, const Point& strides,
                                      Scalar scalar) {
  Buffer buffer(std::move(base), bounds, element_size, strides, scalar);
  Base& corner = buffer.bases_[0];
  const Range span = bounds.empty() ? Range() : runtime::span_of(buffer.layout().parts()[0]);
  if (corner.address == nullptr && span.end != 0) {
    runtime::refuse("the array to adopt has elements, but its data is null");
  }
  buffer.bytes_ = {std::move(owner), corner.address + span.begin};
  buffer.size_ = static_cast<std::size_t>(span.end - span.begin);
  buffer.memory_ = corner.memory;
  buffer.access_ = corner.writable ? Access::read_write : Access::read;
  corner.owned = true;
  corner.owner = buffer.bytes_;
  return buffer;
}

Buffer Buffer::adopt(std::shared_ptr<void> bytes, std::size_t size, Memory memory, Access access) {
  Layout layout = Layout::dense(column_major(size), 1);
  return {std::move(bytes), size, memory, std::move(layout), 0, Scalar::unknown, access};
}

View Buffer::view(Layout layout, std::int64_t offset, Scalar scalar) const {
  const Range span = layout.span();
  const runtime::Wide start = offset;
  if (start < 0 || start + span.begin < 0 || start + span.end > size_) {
    runtime::refuse("the layout takes the bytes from ", span.begin, " to ", span.end,
                    " after offset ", offset, ", past a buffer of ", size_, " bytes");
  }
  return {{.address = data() + offset,
           .memory = memory_,
           .writable = access_ == Access::read_write,
           .owned = true,
           .owner = bytes_},
          std::move(layout),
          scalar};
}

}  // namespace ferry
