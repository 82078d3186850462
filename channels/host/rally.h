#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "channels/host/job.h"
#include "ferry/detail/spin_lock.h"

namespace ferry::host {

/// Runs one task at a time on a leading thread and on workers that are already polling, each of
/// which does one part. Thread-safe.
///
/// Every line that passes between cores costs about 100 ns, so just two do: the call, which holds
/// all that a worker needs of a common task, and that worker's answer.
class Rally {
 public:
  Rally(std::size_t places, Resources& resources);

  /// Runs the task with the places that follow `place`, `threads` in all. Gives the number of parts
  /// whose workers did not come, or nothing if it could not start.
  std::optional<std::int64_t> lead(Task& task, std::size_t place, std::int64_t threads);
  /// Runs the place's part, if there is one, and says whether it did.
  bool assist(std::size_t place);

 private:
  struct alignas(kApart) Call {
    /// Grows with each call, and is 0 while the rest is being written.
    std::atomic<std::uint64_t> number{0};
    std::atomic<Team> team{};
    // These are read only by a thread that has taken a part.
    Job* job = nullptr;
    /// If set, the job has no work, and each part is an equal portion of this step.
    const Step* step = nullptr;
    std::array<std::byte*, kPlainSlots> bases{};
  };

  /// The last call whose part for this place was taken, and the last one whose part is done.
  struct Seat {
    alignas(kApart) std::atomic<std::uint64_t> taken{0};
    alignas(kApart) std::atomic<std::uint64_t> done{0};
  };

  std::int64_t lead_phase(Job& job, Team team, std::size_t place);
  /// Runs the place's part of a call, unless somebody has taken it.
  bool try_part(std::uint64_t number, Team team, std::size_t place);
  /// Given the `plain` task, it touches the job only to fail it.
  void run_part(Job& job, const Task* plain, Team team, std::size_t place);

  std::size_t places_;
  Resources& resources_;
  std::unique_ptr<Seat[]> seats_;
  Call call_;
  alignas(kApart) detail::SpinLock leading_;
  std::uint64_t calls_ = 0;
};

}  // namespace ferry::host
