#include "channels/hip/plain_driver.h"

namespace ferry::hip {
namespace {

hipError_t start_copy(const Driver::Block& block, hipStream_t stream) {
  if (block.depth != 1) {
    hipMemcpy3DParms copy{};
    copy.srcPtr = {const_cast<void*>(block.from), block.from_pitch, block.width, block.from_rows};
    copy.dstPtr = {block.to, block.to_pitch, block.width, block.to_rows};
    copy.extent = {block.width, block.height, block.depth};
    copy.kind = hipMemcpyDefault;
    return hipMemcpy3DAsync(&copy, stream);
  }
  if (block.height != 1) {
    return hipMemcpy2DAsync(block.to, block.to_pitch, block.from, block.from_pitch, block.width,
                            block.height, hipMemcpyDefault, stream);
  }
  return hipMemcpyAsync(block.to, block.from, block.width, hipMemcpyDefault, stream);
}

}  // namespace

PlainDriver::~PlainDriver() {
  if (stream_) device_.within([&] { stream_.reset(); });
}

template <class Start>
void PlainDriver::run(const Start& start) {
  const DeviceScope scope = device_.enter();
  hipStream_t own = stream();
  const hipError_t started = start(own);
  const hipError_t finished = hipStreamSynchronize(own);
  check(started, "start a copy or a fill");
  check(finished, "finish a copy or a fill");
}

void PlainDriver::copy(void* to, const void* from, std::size_t size) {
  const Block block{.to = to, .from = from, .width = size};
  copy({&block, 1});
}

void PlainDriver::copy(std::span<const Block> blocks) {
  run([&](hipStream_t own) {
    for (const Block& block : blocks) {
      if (const hipError_t result = start_copy(block, own); result != hipSuccess) return result;
    }
    return hipSuccess;
  });
}

void PlainDriver::fill(void* to, std::byte value, std::size_t size) {
  run([&](hipStream_t own) { return hipMemsetAsync(to, std::to_integer<int>(value), size, own); });
}

hipStream_t PlainDriver::stream() {
  const std::lock_guard lock(mutex_);
  if (!stream_) stream_ = make_stream(false);
  return stream_.get();
}

}  // namespace ferry::hip
