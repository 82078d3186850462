#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace ferry::fabric {

using Clock = std::chrono::steady_clock;

/// What a kind of link costs, and the thresholds that follow from it.
struct Costs {
  /// Runs of this many bytes go by RMA.
  std::int64_t long_run_bytes;
  /// A get or a put of `bulk_bytes` whose remote side alone has gaps needs these. On shm each
  /// remote run is a system call: at 32 KiB that gives 9 GB/s, and packing by the owner 18.
  std::int64_t long_get_bytes;
  std::int64_t long_put_bytes;
  /// A request with up to this much data travels in messages, which saves it a round trip.
  std::int64_t inline_bytes;
  double latency_microseconds;
  double byte_ns;
  /// Low enough that long runs are not staged: packing them costs a tenth more on tcp.
  double run_ns;
  /// For `Quote::solo_bytes`.
  std::int64_t solo_bytes = 0;
};

inline constexpr Costs kNetworkCosts{.long_run_bytes = 16 << 10,
                                     .long_get_bytes = 16 << 10,
                                     .long_put_bytes = 16 << 10,
                                     .inline_bytes = 48 << 10,
                                     .latency_microseconds = 12,
                                     .byte_ns = 0.2,
                                     .run_ns = 50};
inline constexpr Costs kSharedMemoryCosts{.long_run_bytes = 8 << 10,
                                          .long_get_bytes = 64 << 10,
                                          .long_put_bytes = 8 << 10,
                                          .inline_bytes = 16 << 10,
                                          .latency_microseconds = 2,
                                          .byte_ns = 0.1,
                                          .run_ns = 100};

/// The costs where the thread that polls also packs. Its cache then makes that pay for runs of up
/// to 64 KiB on tcp, where chunks of half the size cost a tenth more. On shm a chunk fills a huge
/// page: an owner takes half as long again to read small ones.
constexpr Costs solo_costs(Costs costs, bool is_tcp, bool is_shm) {
  costs.solo_bytes = is_shm ? 2 << 20 : 1 << 20;
  if (is_tcp || is_shm) costs.long_get_bytes = costs.long_put_bytes = 64 << 10;
  if (is_tcp) costs.run_ns = 330;
  return costs;
}

struct Tuning {
  /// What the owner of a region spends on unpacking.
  double unpack_byte_ns = 0.08;
  double unpack_element_ns = 0.5;
  /// One RMA operation moves at most this much, which is no less than a piece, and a session has
  /// this much and this many queued.
  std::int64_t operation_bytes = 2 << 20;
  std::int64_t queued_bytes = 12 << 20;
  std::size_t queued_runs = 256;
  /// Where RMA is a copy by the caller, a lone run of up to this size finishes inside the submit.
  std::int64_t at_once_bytes = 32 << 10;
  /// There, the owner copies too from this size of a put on. Alone, the caller's writes reach only
  /// 70% of the rate at which an owner reads.
  std::int64_t bulk_bytes = 4 << 20;
  /// After copying this much, the caller looks whether the owner is ready for more.
  std::int64_t bytes_between_polls = 256 << 10;
  /// With no more cores than this, workers would only take them from the threads that poll, so
  /// those pack and unpack by themselves.
  std::size_t solo_cores = 2;
  /// Such a thread copies a packed put once more, which is quick while that fits its core's cache.
  std::int64_t solo_put_bytes = 1 << 20;
  /// A session gives back a parcel that it has not used for this long.
  std::chrono::milliseconds parcel_idle{100};
  /// The plans that an owner keeps for its peers, box lists included.
  std::size_t plan_cache_bytes = std::size_t{32} << 20;

  /// The service thread polls for this long after its last work, and then sleeps.
  std::chrono::microseconds spin{100};
  std::chrono::microseconds between_yields{20};
  /// It leaves a core that it shares with a client at most this often.
  std::chrono::microseconds between_moves{1000};
  /// It works on a request that it has started for this long, before it polls again.
  std::chrono::microseconds lent_hand{300};
  /// While another thread polls, or the provider is busy, it looks this often.
  std::chrono::microseconds nap{250};
  /// So it does when idle, if the provider cannot wake it.
  std::chrono::microseconds idle_nap{2000};
};

inline constexpr Tuning kTuning;

}  // namespace ferry::fabric
