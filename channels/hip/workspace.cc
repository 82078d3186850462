#include "channels/hip/workspace.h"

#include <algorithm>
#include <vector>

namespace ferry::hip {
namespace {

OwnedPool make_pool(int device) {
  hipMemPoolProps properties{};
  properties.allocType = hipMemAllocationTypePinned;
  properties.location.type = hipMemLocationTypeDevice;
  properties.location.id = device;
  hipMemPool_t handle = nullptr;
  check(hipMemPoolCreate(&handle, &properties), "create a memory pool");
  OwnedPool pool(handle);
  std::uint64_t kept = kChannelTuning.idle_pool_bytes;
  check(hipMemPoolSetAttribute(handle, hipMemPoolAttrReleaseThreshold, &kept), "bound a pool");
  return pool;
}

}  // namespace

void* Table::use_on(hipStream_t stream) {
  if (uploaded_ && hipEventQuery(uploaded_.get()) == hipSuccess) uploaded_.reset();
  if (uploaded_) {
    forget_error();
    check(hipStreamWaitEvent(stream, uploaded_.get(), 0), "order a stream after an upload");
  }
  return bytes_.get();
}

PooledPointer Workspace::allocate(std::size_t size, hipStream_t stream) {
  if (!pool_) pool_ = make_pool(device.number());
  void* address = nullptr;
  check(hipMallocFromPoolAsync(&address, std::max<std::size_t>(size, 1), pool_.get(), stream),
        "allocate working memory on the device");
  return {address, {stream}};
}

std::shared_ptr<Table> Workspace::upload(std::span<const std::byte> bytes) {
  if (!uploads_) uploads_ = device.streams.take(true);
  hipStream_t stream = uploads_.get();
  PooledPointer copy = allocate(bytes.size(), stream);
  OwnedEvent uploaded = make_event();
  check(hipMemcpyAsync(copy.get(), bytes.data(), bytes.size(), hipMemcpyHostToDevice, stream),
        "upload a table");
  count_command();
  check(hipEventRecord(uploaded.get(), stream), "record an event");
  return std::make_shared<Table>(std::move(copy), std::move(uploaded));
}

Table& Workspace::locks() {
  if (!locks_)
    locks_ = upload(std::vector<std::byte>(kChannelTuning.lock_words * sizeof(unsigned)));
  return *locks_;
}

}  // namespace ferry::hip
