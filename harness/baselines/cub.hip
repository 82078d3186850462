#include <cuda_runtime.h>

#include <cub/device/device_memcpy.cuh>
#include <memory>
#include <stdexcept>

#include "harness/baselines/cub.h"

namespace ferry::harness {
namespace {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

template <class T>
std::shared_ptr<T> allocate(std::size_t count) {
  T* address = nullptr;
  check(cudaMalloc(&address, count * sizeof(T)));
  return {address, [](T* items) { cudaFree(items); }};
}

template <class T>
std::shared_ptr<T> upload(const std::vector<T>& items) {
  std::shared_ptr<T> copy = allocate<T>(items.size());
  check(cudaMemcpy(copy.get(), items.data(), items.size() * sizeof(T), cudaMemcpyDefault));
  return copy;
}

}  // namespace

std::function<void()> prepare_batched_copy(const CopyList& list) {
  cudaStream_t created = nullptr;
  check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking));
  const std::shared_ptr<CUstream_st> stream(created, cudaStreamDestroy);
  const auto batch = [from = upload(list.from), to = upload(list.to), sizes = upload(list.sizes),
                      count = static_cast<unsigned>(list.sizes.size()),
                      stream](void* scratch, std::size_t size) {
    check(cub::DeviceMemcpy::Batched(scratch, size, from.get(), to.get(), sizes.get(), count,
                                     stream.get()));
    return size;
  };
  check(cudaDeviceSynchronize());  // The stream does not wait for the uploads by itself.
  const std::size_t size = batch(nullptr, 0);
  return [batch, size, stream, scratch = allocate<char>(size)] {
    batch(scratch.get(), size);
    check(cudaStreamSynchronize(stream.get()));
  };
}

}  // namespace ferry::harness
