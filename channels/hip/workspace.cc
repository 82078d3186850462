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

Table::Table(std::vector<std::byte> source, PooledPointer bytes)
    : source_(std::move(source)), bytes_(std::move(bytes)) {
  check(hipMemcpyAsync(bytes_.get(), source_.data(), source_.size(), hipMemcpyHostToDevice,
                       uploads()),
        "upload a table");
  const hipError_t result = hipEventRecord(uploaded_.get(), uploads());
  if (result != hipSuccess) settle();
  check(result, "record an event");
}

void Table::settle() {
  if (!source_.empty() && hipStreamSynchronize(uploads()) != hipSuccess) forget_error();
}

void* Table::use_on(hipStream_t stream) {
  if (uploaded_ && hipEventQuery(uploaded_.get()) == hipSuccess) {
    uploaded_.reset();
    arrived();
  }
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

std::shared_ptr<Table> Workspace::upload(std::vector<std::byte> bytes) {
  if (!uploads_) uploads_ = device.streams.take(true);
  PooledPointer copy = allocate(bytes.size(), uploads_.get());
  count_command();
  return std::make_shared<Table>(std::move(bytes), std::move(copy));
}

Table& Workspace::locks() {
  if (!locks_)
    locks_ = upload(std::vector<std::byte>(kChannelTuning.lock_words * sizeof(unsigned)));
  return *locks_;
}

}  // namespace ferry::hip
