// A transfer between two kernels on the caller's stream. The host waits only at the very end.

#include "ferry/device/streams.h"

#include <cstdint>
#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

namespace {

constexpr int kRows = 2;
constexpr int kColumns = 3;

__global__ void produce(int* values) { values[threadIdx.x] = static_cast<int>(threadIdx.x); }

__global__ void consume(int* values, const std::uint32_t* status) {
  if (*status == 0) values[threadIdx.x] *= 10;
}

}  // namespace

/// Arguments name plugins to load in place of the usual ones.
int main(int count, char** arguments) {
  ferry::device::allow_holds();
  ferry::EngineOptions options;
  if (count > 1) options.plugins.emplace(arguments + 1, arguments + count);
  ferry::Engine engine(options);
  const ferry::Memory gpu = engine.device(0);
  const auto rows = engine.allocate<int>(gpu, ferry::row_major(kRows, kColumns));
  const auto columns = engine.allocate<int>(engine.pinned(), ferry::column_major(kRows, kColumns));
  const auto word = engine.allocate<std::uint32_t>(gpu, ferry::row_major(1));
  hipStream_t stream = nullptr;
  expect(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) == hipSuccess, "a stream is made");

  hipLaunchKernelGGL(produce, 1, kRows * kColumns, 0, stream, rows.data<int>());
  const ferry::Event copied = engine.copy(
      {.from = rows, .to = columns, .after = {ferry::device::after(engine, gpu, stream)}});
  ferry::device::hold(engine, gpu, stream, copied, word.data<std::uint32_t>());
  hipLaunchKernelGGL(consume, 1, kRows * kColumns, 0, stream, columns.data<int>(),
                     word.data<std::uint32_t>());

  expect(hipStreamSynchronize(stream) == hipSuccess, "the stream ran to its end");
  const std::vector result(columns.data<int>(), columns.data<int>() + kRows * kColumns);
  expect(result == std::vector{0, 30, 10, 40, 20, 50}, "it was produced, transposed and consumed");
  expect(hipStreamDestroy(stream) == hipSuccess, "the stream is destroyed");
}
