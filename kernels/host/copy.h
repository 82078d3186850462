#pragma once

#include "kernels/host/lookahead.h"
#include "kernels/host/seam.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Copies with ordinary stores.
void copy_plane(const Plane& plane);
/// The same, with no prefetching.
void copy_cached(const Plane& plane);
void copy_singles(const Singles& singles);
/// For strips that are contiguous on both sides.
void copy_strips(const Strips& strips);

/// Copies long elements past the caches.
void stream_plane(const Plane& plane, Seam& seam);
/// For contiguous strips that are long, or follow one another in the destination.
void stream_strips(const Strips& strips, Seam& seam);

/// Runs of equal length in a buffer, `pitch` apart. Run `r` belongs at `to + offsets[r]`.
struct StagedRuns {
  std::byte* to;
  const std::int64_t* offsets;
  const std::byte* stage;
  std::int64_t pitch;
  std::int64_t count;
  std::int64_t bytes;
};

/// Streams each run through a seam of its own, and advances `ahead` by `pace` for each line.
void stream_staged(const StagedRuns& runs, Seam* seams, Lookahead& ahead, std::int64_t pace);

/// Makes this thread's streamed stores visible before any later store.
void fence_streams();

}  // namespace ferry::host
