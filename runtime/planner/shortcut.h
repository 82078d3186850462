#pragma once

// Most requests are plain copies of a shape seen before. For those, a few words stand in for the
// whole `Request`. A shortcut is only ever learnt from the full path, so it refuses nothing itself.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ferry/detail/spin_lock.h"
#include "runtime/planner/binding.h"
#include "runtime/planner/plan.h"

namespace ferry::runtime {

/// A copy of one box between two views that each have one affine part.
class PlainCopy {
 public:
  explicit PlainCopy(const Transfer& transfer) : applies_(describe(transfer)) {}

  /// False for any other transfer, and for one whose box is empty or out of bounds.
  explicit operator bool() const { return applies_; }
  /// As a `Binding` would have them, once `Shortcuts::find` has succeeded.
  std::span<const Slot> slots() const { return slots_; }

 private:
  friend class Shortcuts;

  static constexpr std::size_t kMaxRank = 4;
  static constexpr std::size_t kWordsOfSide = kMaxRank + 5;
  /// The options, the extents, then each side's strides, fields and memory.
  using Key = std::array<std::int64_t, 1 + kMaxRank + 2 * kWordsOfSide>;

  bool describe(const Transfer& transfer);
  bool describe(const Side& side, const Box& box, std::size_t number);

  Key key_{};
  std::array<Slot, 2> slots_{};
  bool applies_;
};

/// The one-step plans of recent plain copies whose sides do not overlap. Like a `PlanCache`, it is
/// meant for a few threads.
class Shortcuts {
 public:
  /// Null if there is none. Where it marks the copy's slots as `kept`, the plan owns their buffers.
  std::shared_ptr<const Plan> find(PlainCopy& copy);
  /// `binding` and `plan` are what the full path made of the same transfer. Says whether that
  /// made a shortcut for a shape that has not had one lately.
  bool learn(const PlainCopy& copy, const Binding& binding,
             const std::shared_ptr<const Plan>& plan);

 private:
  static constexpr int kSetBits = 6;
  static constexpr std::size_t kWays = 4;
  /// Shapes are remembered by this many bits of their hash, and forgotten when there are so many.
  static constexpr int kHistoryBits = 18;
  static constexpr std::size_t kLongestHistory = 8192;

  struct Flood;
  struct Entry {
    PlainCopy::Key key{};
    std::array<Slot, 2> slots{};
    std::shared_ptr<const Plan> plan;
    std::weak_ptr<Flood> flood{};
  };
  struct Set {
    std::array<Entry, kWays> entries;
    std::size_t learnt = 0;

    Entry* find(const PlainCopy::Key& key);
  };

  /// Says whether the shape is new to the history.
  bool remember(const PlainCopy::Key& key);

  detail::SpinLock lock_;
  std::array<std::unique_ptr<Set>, std::size_t{1} << kSetBits> sets_;
  std::vector<bool> history_;
  std::size_t remembered_ = 0;
};

}  // namespace ferry::runtime
