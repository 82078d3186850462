#pragma once

#include <cstring>

#include "kernels/host/course.h"
#include "kernels/host/seam.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Copies with ordinary stores.
void copy_plane(const Plane& plane);
/// The same, with no prefetching.
void copy_cached(const Plane& plane);
inline void copy_run(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (aliases(to, from)) return copy_cached({to, from, bytes});
  std::memcpy(to, from, bytes);
}
/// Copies one element at each step.
void copy_course(const Course& course);
void copy_singles(const Singles& singles);
/// For strips that are contiguous on both sides.
void copy_strips(const Strips& strips);

/// Copies long elements past the caches.
void stream_plane(const Plane& plane, Seam& seam);
/// For contiguous strips that are long, or follow one another in the destination.
void stream_strips(const Strips& strips, Seam& seam);
/// For shorter ones with gaps between them. Only their partial lines take ordinary stores.
void stream_apart(const Strips& strips);

/// Makes this thread's streamed stores visible before any later store.
void fence_streams();

}  // namespace ferry::host
