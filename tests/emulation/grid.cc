// Runs a block's threads as fibers. A fiber goes on to the next thread when its own returns, so a
// kernel that never waits runs on a single one.

#include "tests/emulation/grid.h"

#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <vector>

#include "tests/emulation/guarded_pages.h"

inline namespace ferry_emulated_hip {
// NOLINTBEGIN(readability-identifier-naming): HIP chose these names.
dim3 threadIdx, blockIdx, blockDim, gridDim;
int warpSize = 32;
// NOLINTEND(readability-identifier-naming)
}  // namespace ferry_emulated_hip

namespace ferry::emulation {
namespace {

using boost::context::fiber;

constexpr std::size_t kStackBytes = std::size_t{128} << 10;
constexpr std::size_t kMaxWaveWidth = 64;
constexpr std::size_t kMinWaveWidth = 32;

dim3 position(std::size_t number, dim3 extents) {
  const auto rest = static_cast<unsigned>(number / extents.x);
  return {static_cast<unsigned>(number % extents.x), rest % extents.y, rest / extents.y};
}

/// Where a block or a wave waits. Threads that have returned are not waited for.
struct Meeting {
  std::size_t live = 0;
  std::vector<fiber*> waiting;
  std::uint64_t votes = 0;
  std::uint64_t result = 0;  ///< The last meeting's votes. All read it before the next one ends.
  std::size_t round = 0;
  /// Each lane's value, for even and for odd rounds.
  std::array<std::array<std::uint64_t, kMaxWaveWidth>, 2> values{};
};

class Block {
 public:
  void prepare(const Launch& launch, bool backwards) {
    launch_ = &launch;
    backwards_ = backwards;
    positions_.resize(std::size_t{blockDim.x} * blockDim.y * blockDim.z);
    for (std::size_t i = 0; i < positions_.size(); ++i) positions_[i] = position(i, blockDim);
    wave_shift_ = std::countr_zero(static_cast<unsigned>(warpSize));
  }

  void run() {
    const std::size_t threads = positions_.size();
    const auto width = static_cast<std::size_t>(warpSize);
    std::memset(shared(), kPoison, launch_->shared_bytes);
    started_ = 0;
    block_.live = threads;
    for (std::size_t i = 0; i * width < threads; ++i) {
      waves_[i].live = std::min(width, threads - i * width);
    }
    while (block_.live != 0) {
      running_ = next_fiber();
      *running_ = std::move(*running_).resume();
    }
  }

  void* shared() const { return shared_.last(launch_->shared_bytes, sizeof(uint4)); }
  int lane() const { return static_cast<int>(thread_) & (warpSize - 1); }
  Meeting& block() { return block_; }
  Meeting& wave() { return waves_[thread_ >> wave_shift_]; }

  /// Returns the sum of everybody's votes.
  std::uint64_t meet(Meeting& meeting, std::uint64_t vote) {
    meeting.votes += vote;
    meeting.waiting.push_back(running_);
    release_if_complete(meeting);
    suspend();
    return meeting.result;
  }

  void yield() {
    spinning_.push_back(running_);
    suspend();
  }

  void maybe_yield() {
    constexpr std::size_t kPeriod = 7;
    if (++chances_ % kPeriod == 0) yield();
  }

 private:
  /// A wave runs as far ahead of the others as it can, which shows up missing barriers.
  fiber* next_fiber() {
    if (!ready_.empty()) return take_first(ready_);
    if (started_ < positions_.size()) return idle_fiber();
    if (spinning_.empty()) die("threads of a block wait at different barriers");
    return take_first(spinning_);
  }

  static fiber* take_first(std::deque<fiber*>& queue) {
    fiber* first = queue.front();
    queue.pop_front();
    return first;
  }

  fiber* idle_fiber() {
    if (!idle_.empty()) return take_first(idle_);
    return &fibers_.emplace_back(std::allocator_arg,
                                 boost::context::protected_fixedsize_stack(kStackBytes),
                                 [this](fiber&& scheduler) -> fiber {
                                   scheduler_ = std::move(scheduler);
                                   for (;;) run_threads();
                                 });
  }

  void run_threads() {
    while (started_ < positions_.size()) {
      become(backwards_ ? positions_.size() - 1 - started_ : started_);
      ++started_;
      launch_->thread();
      leave(wave());
      leave(block_);
    }
    idle_.push_front(running_);
    scheduler_ = std::move(scheduler_).resume();
  }

  void become(std::size_t thread) {
    thread_ = thread;
    threadIdx = positions_[thread];
  }

  void suspend() {
    const std::size_t thread = thread_;
    scheduler_ = std::move(scheduler_).resume();
    become(thread);
  }

  void leave(Meeting& meeting) {
    --meeting.live;
    if (!meeting.waiting.empty()) release_if_complete(meeting);
  }

  void release_if_complete(Meeting& meeting) {
    if (meeting.waiting.size() != meeting.live) return;
    meeting.result = std::exchange(meeting.votes, 0);
    ++meeting.round;
    ready_.insert(ready_.begin(), meeting.waiting.begin(), meeting.waiting.end());
    meeting.waiting.clear();
  }

  const Launch* launch_ = nullptr;
  bool backwards_ = false;
  int wave_shift_ = 0;
  std::vector<dim3> positions_;
  GuardedPages shared_{kMaxSharedBytes};

  std::size_t chances_ = 0;
  std::size_t started_ = 0;
  std::size_t thread_ = 0;
  Meeting block_;
  std::array<Meeting, kMaxBlockThreads / kMinWaveWidth> waves_;

  std::deque<fiber> fibers_;
  std::deque<fiber*> idle_, ready_, spinning_;
  fiber* running_ = nullptr;
  fiber scheduler_;
};

Block& current() {
  static auto* const block = new Block;  // Never destroyed: its thread outlives `main`.
  return *block;
}

}  // namespace

void run_grid(const Launch& launch, int wave_width, bool backwards) {
  gridDim = launch.grid;
  blockDim = launch.block;
  warpSize = wave_width;
  current().prepare(launch, backwards);
  const std::size_t blocks = std::size_t{gridDim.x} * gridDim.y * gridDim.z;
  for (std::size_t i = 0; i < blocks; ++i) {
    blockIdx = position(backwards ? blocks - 1 - i : i, gridDim);
    current().run();
  }
}

void die(const char* reason) {
  std::fprintf(stderr, "emulated HIP: %s\n", reason);
  std::abort();
}

void* dynamic_shared() { return current().shared(); }
int lane() { return current().lane(); }
void yield() { current().yield(); }
void maybe_yield() { current().maybe_yield(); }

int meet_block(bool predicate) {
  return static_cast<int>(current().meet(current().block(), predicate ? 1 : 0));
}

std::uint64_t ballot(bool predicate) {
  return current().meet(current().wave(), std::uint64_t{predicate} << current().lane());
}

std::uint64_t exchange(std::uint64_t value, int lane) {
  Block& block = current();
  Meeting& wave = block.wave();
  auto& values = wave.values[wave.round % 2];
  values[block.lane()] = value;
  const std::uint64_t present = block.meet(wave, std::uint64_t{1} << block.lane());
  if (lane < 0 || lane >= warpSize) return value;
  constexpr std::uint64_t kUndefined = 0x0101010101010101U * kPoison;
  return (present >> lane & 1) != 0 ? values[lane] : kUndefined;
}

}  // namespace ferry::emulation
