#include "kernels/host/indexed.h"

#include <cstring>

namespace ferry::host {
namespace {

template <std::size_t Bytes>
std::int64_t copy_indexed(const Indexed& job) {
  const auto move = [](std::byte* to, const std::byte* from) { std::memcpy(to, from, Bytes); };
  return job.scatters ? for_each_indexed<true>(job, move) : for_each_indexed<false>(job, move);
}

}  // namespace

IndexedKernel indexed_copier(std::int64_t element) {
  switch (element) {
    case 1: return copy_indexed<1>;
    case 2: return copy_indexed<2>;
    case 4: return copy_indexed<4>;
    case 8: return copy_indexed<8>;
    case 16: return copy_indexed<16>;
    default: return nullptr;
  }
}

}  // namespace ferry::host
