#include "kernels/host/indices.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/indices.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

/// For a single affine patch. It has no branches, so the dense case vectorises.
template <class Index, std::size_t Rank>
HWY_INLINE bool locate_in_patch(const std::byte* HWY_RESTRICT first, std::int64_t stride,
                                std::int64_t count, const Patch& patch, std::byte* corner,
                                std::byte** HWY_RESTRICT addresses) {
  std::array<std::uint64_t, Rank> lo;
  std::array<std::uint64_t, Rank> extents;
  std::array<std::uint64_t, Rank> strides;
  std::copy_n(patch.bounds.lo.begin(), Rank, lo.begin());
  std::copy_n(patch.bounds.extents.begin(), Rank, extents.begin());
  std::copy_n(patch.strides.begin(), Rank, strides.begin());

  std::uintptr_t all_good = ~std::uintptr_t{0};
  for (std::int64_t i = 0; i < count; ++i) {
    auto address = reinterpret_cast<std::uintptr_t>(corner);
    std::uintptr_t good = ~std::uintptr_t{0};
    for (std::size_t d = 0; d < Rank; ++d) {
      const std::uint64_t along =
          coordinate_of(load_index<Index>(first + i * stride + d * sizeof(Index))) - lo[d];
      good &= along < extents[d] ? ~std::uintptr_t{0} : 0;
      address += along * strides[d];
    }
    addresses[i] = reinterpret_cast<std::byte*>(address & good);
    all_good &= good;
  }
  return all_good != 0;
}

template <class Index>
bool locate_typed(const IndexRun& indices, PatchFinder& finder, std::byte** addresses) {
  const auto [first, stride, count, scalar, rank] = indices;
  if (stride > 0 && stride <= kLine / 2 && count >= kLine) {
    prefetch(displaced(first, count * stride), count * stride);  // For the next batch.
  }
  if (const Patch* const patch = finder.only_patch()) {
    std::byte* const corner = finder.corner(*patch);
    if (rank == 1 && stride == sizeof(Index)) {
      return locate_in_patch<Index, 1>(first, sizeof(Index), count, *patch, corner, addresses);
    }
    if (rank == 1)
      return locate_in_patch<Index, 1>(first, stride, count, *patch, corner, addresses);
    if (rank == 2)
      return locate_in_patch<Index, 2>(first, stride, count, *patch, corner, addresses);
    if (rank == 3)
      return locate_in_patch<Index, 3>(first, stride, count, *patch, corner, addresses);
  }
  bool all_good = true;
  Coordinates index;
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::size_t d = 0; d < rank; ++d) {
      index[d] = coordinate_of(load_index<Index>(first + i * stride + d * sizeof(Index)));
    }
    addresses[i] = finder.find(index).address;
    all_good &= addresses[i] != nullptr;
  }
  return all_good;
}

}  // namespace

bool locate(const IndexRun& indices, PatchFinder& finder, std::byte** addresses) {
  return visit_index_type(indices.scalar, [&]<class Index>(Index) {
    return locate_typed<Index>(indices, finder, addresses);
  });
}

void spell_out(const Stretch& stretch, std::byte** addresses) {
  const auto [first, count, stride] = stretch;
  auto address = reinterpret_cast<std::uintptr_t>(first);
  for (std::int64_t i = 0; i < count; ++i, address += stride) {
    addresses[i] = reinterpret_cast<std::byte*>(address);
  }
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(locate);
HWY_EXPORT(spell_out);

bool locate(const IndexRun& indices, PatchFinder& finder, std::byte** addresses) {
  return HWY_DYNAMIC_DISPATCH(locate)(indices, finder, addresses);
}
void spell_out(const Stretch& stretch, std::byte** addresses) {
  HWY_DYNAMIC_DISPATCH(spell_out)(stretch, addresses);
}

}  // namespace ferry::host
#endif
