#pragma once

#include <cstdint>

namespace ferry::host {

/// The thresholds by which tasks are shared among threads. An *effort* is an estimate of one fast
/// core's time on cached data, in nanoseconds; the other times are by the clock.
struct Sharing {
  // Cutting.
  /// The least effort for a thread, and the least that all the helpers together must spare the
  /// first: handing over takes 0.5 us between two cores of an EPYC, and 1.2 among 16 of a Xeon.
  double least_part = 200;
  double least_saving = 400;
  /// The least for a thread while the workers are busy with other tasks, or asleep.
  double least_queued_part = 5'000;
  /// Workers that are asleep come in time to do most of a task of this much.
  double outlasts_waking = 200'000;
  /// A thread's part is cut further only into shares of this much.
  double least_split = 25'000;
  double most_share = 100'000;
  /// Shares for each thread, where the limits above allow, so that a late one still helps.
  std::int64_t shares_per_thread = 4;
  /// Whole tasks are taken from the backlog several at a time, up to this effort.
  double most_bundle = 1'000;

  // Running inside the call that submits.
  /// Up to this effort for one thread, or for each of several, that is quicker than queueing.
  double at_once = 4'000;
  double at_once_with_help = 10'000;
  std::int64_t always_at_once_bytes = 64 << 10;
  /// A larger task that takes this long there had cold data.
  std::int64_t cold_ns = 25'000;
  /// After so many such setbacks in a row, so many tasks go another way.
  std::int64_t setbacks = 3;
  std::int64_t tasks_turned_away = 64;
  /// A task that could go either way is timed so often with help and then alone, once in so many.
  std::int64_t trial_runs = 6;
  std::int64_t runs_between_trials = 2048;
  /// Workers are woken for small tasks after so many, each within this time of the last.
  std::int64_t demand_streak = 8;
  std::int64_t demand_gap_ns = 50'000;

  // Floods of small tasks.
  /// One task in so many is timed. If such take this long, handing them over would be quicker.
  std::int64_t flood_window = 16;
  std::int64_t least_diverted_ns = 450;
  /// A trial of the workers ends once it has lost this much time, as by waking them.
  std::int64_t flood_trial_ns = 30'000;
  /// They are tried again after at most so many tasks, and only if there are this many.
  std::int64_t most_flood_rest = 64 << 10;
  std::int64_t least_flood_workers = 4;

  // Waiting.
  /// How long a part, and the next round of a lane, wait for the core whose caches hold their data.
  /// Taken over, a cached part runs several times slower, and so does its next repeat.
  std::int64_t part_hold_ns = 6'000;
  std::int64_t lane_hold_ns = 20'000;
  /// How long a submitter waits for the last shares of its task, so as to complete it.
  std::int64_t linger_ns = 20'000;

  // Scatters.
  /// Every lane of an ordered scatter reads all the indices, so more lanes than this gain little.
  std::int64_t most_scatter_lanes = 16;
  /// A scatter of small points into a target of this size is quickest on one thread; with a promise
  /// of unique indices, into a quarter of it.
  std::int64_t serial_scatter_bytes = 8 << 20;
  /// The most that one task holds in lanes' private copies of a reduction's target.
  std::int64_t histogram_bytes = 32 << 20;
  /// Sorting points into bins takes four or five times the work of scattering them, so it needs
  /// more threads than that, each with so many points.
  std::int64_t least_binning_threads = 6;
  std::int64_t least_binned_points = 512;
  /// Where there are those threads, a reduction's target gets private copies only up to this size.
  std::int64_t copied_bytes = 1 << 20;
};

inline constexpr Sharing kSharing;

}  // namespace ferry::host
