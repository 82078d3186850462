#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <thread>

#include "ferry/channel/channel.h"
#include "kernels/host/work.h"

namespace ferry::host {

using Clock = std::chrono::steady_clock;

/// What different cores write lies this far apart, since some CPUs fetch lines in pairs.
inline constexpr std::size_t kApart = 2 * kLine;

/// Why the exception being handled was thrown. Only allocations and users' reductions throw.
Status failure_of_share() noexcept;

/// A task that several threads run.
struct Job {
  Task* task = nullptr;
  std::unique_ptr<Work> work{};
  bool urgent = false;
  /// Set by the first share that fails, which then writes the task's status.
  std::atomic<bool> failed{false};
  std::thread::id submitter = std::this_thread::get_id();

  /// Takes the exception being handled.
  void fail() noexcept;
  /// Does nothing once the job has failed.
  void run(std::int64_t lane, std::int64_t round) noexcept;
  /// Called when every share of a phase has run. Says whether another phase follows.
  bool next_phase() noexcept;
};

/// The places that own the parts of a job. The same task from the same core gets the same ones, and
/// so finds its data in the same caches. Less aligned, clang would call a library to store it.
struct alignas(std::uint64_t) Team {
  /// `size` of all the `places`, from `place` on.
  static Team from(std::size_t place, std::size_t size, std::size_t places) {
    return {static_cast<std::uint16_t>(size == places ? 0 : place),
            static_cast<std::uint16_t>(size), static_cast<std::uint32_t>(places)};
  }

  /// `size` or more if the place has none.
  std::uint32_t part_of(std::size_t place) const {
    return place >= first ? place - first : place + places - first;
  }
  std::size_t place_of(std::uint32_t part) const {
    return first + part < places ? first + part : first + part - places;
  }

  std::uint16_t first = 0;
  std::uint16_t size = 0;
  std::uint32_t places = 0;
};

}  // namespace ferry::host
