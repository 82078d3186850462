#pragma once

// Launching a kernel, with tables of any length. Short ones travel in its parameters, which costs
// no upload.

#include <cstddef>
#include <cstring>
#include <vector>

#include "ferry/device/hip.h"
#include "kernels/hip/dense.h"

namespace ferry::hip {

template <std::size_t Bytes>
struct InlineTable {
  static constexpr std::size_t kBytes = Bytes;
  alignas(16) std::byte bytes[Bytes];
};

struct UploadedTable {
  const std::byte* bytes;
};

/// Entry number `index` of the array that starts `offset` bytes into a table.
template <class Entry, class Table>
__device__ __forceinline__ const Entry& entry_at(const Table& table, std::size_t offset,
                                                 std::size_t index) {
  return reinterpret_cast<const Entry*>(table.bytes + offset)[index];
}

/// Writes an entry at `next`, and moves `next` past it.
template <class Entry>
void append_entry(std::byte*& next, const Entry& entry) {
  std::memcpy(next, &entry, sizeof entry);
  next += sizeof entry;
}

/// The table that `write(std::byte*)` makes.
template <class Table, class Write>
Table inline_table(const Write& write) {
  Table table{};
  write(table.bytes);
  return table;
}

template <class Write>
UploadedTable uploaded_table(Launcher& launcher, std::size_t size, const Write& write) {
  std::vector<std::byte> bytes(size);
  write(bytes.data());
  return {static_cast<const std::byte*>(launcher.upload(bytes))};
}

template <class Kernel, class... Arguments>
void start(const DenseLaunch& launch, Kernel kernel, dim3 grid, std::size_t shared_bytes,
           const Arguments&... arguments) {
  hipLaunchKernelGGL(kernel, grid, dim3(kDenseThreads), shared_bytes, launch.launcher.stream(),
                     arguments...);
  launch.launcher.launched();
}

}  // namespace ferry::hip
