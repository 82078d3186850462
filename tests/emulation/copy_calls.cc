// The calls that copy and set memory.

#include <cstring>

#include "tests/emulation/machine.h"

namespace ferry::emulation {
namespace {

/// One side of a copy or a fill.
struct Rows {
  hipPitchedPtr array;
  hipPos corner{};

  std::byte* row(std::size_t y, std::size_t z) const {
    return static_cast<std::byte*>(array.ptr) + corner.x +
           array.pitch * (corner.y + y + array.ysize * (corner.z + z));
  }
};

struct Span {
  bool valid = true;
  bool pageable = true;
  DeviceSet device{};
};

Span locate(Machine& m, const Rows& rows, const hipExtent& extent) {
  const bool several = extent.height > 1 || extent.depth > 1;
  if (rows.array.ptr == nullptr || rows.corner.x + extent.width > rows.array.pitch ||
      rows.corner.y + extent.height > rows.array.ysize ||
      (several && rows.array.pitch > kMaxPitch)) {
    return {.valid = false};
  }
  const auto* entry = m.find(rows.array.ptr);
  if (entry == nullptr) return {};
  const auto& [first, allocation] = *entry;
  const std::byte* end = rows.row(extent.height - 1, extent.depth - 1) + extent.width;
  return {.valid = end <= first + allocation.size, .pageable = false, .device = allocation.realm()};
}

bool agrees(hipMemcpyKind kind, const Span& to, const Span& from) {
  const bool to_device = kind == hipMemcpyHostToDevice || kind == hipMemcpyDeviceToDevice;
  const bool from_device = kind == hipMemcpyDeviceToHost || kind == hipMemcpyDeviceToDevice;
  return kind == hipMemcpyDefault ||
         (to.device.any() == to_device && from.device.any() == from_device);
}

bool is_empty(const hipExtent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

template <class Visit>
std::function<void()> over_rows(const hipExtent& extent, Visit visit) {
  return [=] {
    for (std::size_t z = 0; z < extent.depth; ++z) {
      for (std::size_t y = 0; y < extent.height; ++y) visit(y, z);
    }
  };
}

hipError_t copy(Rows to, Rows from, hipExtent extent, hipMemcpyKind kind, hipStream_t stream) {
  return call([&](Machine& m, Lock& lock) {
    if (is_empty(extent)) return hipSuccess;
    const Span target = locate(m, to, extent);
    const Span source = locate(m, from, extent);
    if (!target.valid || !source.valid || !agrees(kind, target, source)) {
      return hipErrorInvalidValue;
    }
    ++m.counts.copies;
    Stream& queue = m.resolve(stream);
    const auto move = [=](std::size_t y, std::size_t z) {
      std::memcpy(to.row(y, z), from.row(y, z), extent.width);
    };
    const hipError_t error = m.enqueue(
        queue, {.reaches = target.device | source.device, .run = over_rows(extent, move)});
    const bool blocks = error == hipSuccess && (target.pageable || source.pageable);
    return blocks ? m.wait(lock, queue.tail()) : error;
  });
}

}  // namespace
}  // namespace ferry::emulation

inline namespace ferry_emulated_hip {

using namespace ferry::emulation;  // NOLINT(google-build-using-namespace)

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* p, hipStream_t stream) {
  return copy({p->dstPtr, p->dstPos}, {p->srcPtr, p->srcPos}, p->extent, p->kind, stream);
}

hipError_t hipMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                            std::size_t from_pitch, std::size_t width, std::size_t height,
                            hipMemcpyKind kind, hipStream_t stream) {
  return copy({{to, to_pitch, width, height}},
              {{const_cast<void*>(from), from_pitch, width, height}}, {width, height, 1}, kind,
              stream);
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
  return hipMemcpy2DAsync(to, size, from, size, size, 1, kind, stream);
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind kind) {
  const hipError_t error = hipMemcpyAsync(to, from, size, kind, nullptr);
  return error == hipSuccess ? hipStreamSynchronize(nullptr) : error;
}

hipError_t hipMemset3DAsync(hipPitchedPtr to, int value, hipExtent extent, hipStream_t stream) {
  return call([&](Machine& m, Lock&) {
    if (is_empty(extent)) return hipSuccess;
    const Rows rows{to};
    const Span target = locate(m, rows, extent);
    if (!target.valid || target.pageable) return hipErrorInvalidValue;
    const auto set = [=](std::size_t y, std::size_t z) {
      std::memset(rows.row(y, z), value, extent.width);
    };
    return m.enqueue(m.resolve(stream), {.reaches = target.device, .run = over_rows(extent, set)});
  });
}

hipError_t hipMemset2DAsync(void* to, std::size_t pitch, int value, std::size_t width,
                            std::size_t height, hipStream_t stream) {
  return hipMemset3DAsync({to, pitch, width, height}, value, {width, height, 1}, stream);
}

hipError_t hipMemsetAsync(void* to, int value, std::size_t size, hipStream_t stream) {
  return hipMemset2DAsync(to, size, value, size, 1, stream);
}

}  // namespace ferry_emulated_hip
