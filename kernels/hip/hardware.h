#pragma once

// The sizes in which GPUs move memory. Only speed depends on the last two.

namespace ferry::hip {

/// The widest access of one thread.
inline constexpr int kWordBytes = 16;
/// The least that moves between device memory and its cache. To write less, it must read the rest.
inline constexpr int kSectorBytes = 32;
/// A line of the device's caches.
inline constexpr int kLineBytes = 128;

}  // namespace ferry::hip
