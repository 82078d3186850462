#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <vector>

#include "ferry/channel/channel.h"
#include "ferry/channel/workers.h"
#include "tests/channels/host/reference.h"

namespace ferry::host::test {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// From `least` to `most`, inclusive.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(bits() % (most - least + 1));
  }
  bool one_in(std::int64_t count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  /// The numbers below `count`, shuffled.
  std::vector<std::size_t> order(std::size_t count);

 private:
  std::mt19937_64 engine_;
};

/// The memory of one task: slots of random bytes between pages that fault.
class Rig {
 public:
  explicit Rig(Random& random) : random_(random) {}
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  /// Adds a slot for the offsets in `span`, up against a guard page at one end or the other.
  Operand add(Range span);
  std::span<std::byte> bytes(Operand operand) { return slots_[operand.slot].bytes; }
  Task task(const Step& step) const { return {.step = &step, .bases = bases_.data()}; }

  /// Whether `run` leaves every byte, and the bad points, as the reference does.
  testing::AssertionResult agrees(const Step& step, const Combine& combine,
                                  const std::function<void(Task&)>& run);
  /// The same through a channel, inline or on a few threads, with or without streaming.
  testing::AssertionResult channel_agrees(Step step, const Combine& combine = {});

 private:
  struct Slot {
    std::span<std::byte> mapping;
    std::span<std::byte> pages;
    std::span<std::byte> bytes;
  };

  Random& random_;
  std::vector<Slot> slots_;
  std::vector<std::byte*> bases_;
};

/// Workers that only claim to be awake, or not even that. A thread has a place by its id.
struct IdleWorkers final : Workers {
  IdleWorkers(std::size_t how_many, bool seem_awake) : count(how_many), awake(seem_awake) {}
  bool are_lent() const override { return false; }
  std::size_t place() const override;
  std::size_t awake_after(std::size_t /*place*/, std::size_t most) const override {
    return awake ? most : 0;
  }
  void call(std::size_t how_many) override { called = how_many; }

  std::size_t count;
  bool awake;
  std::size_t called = 0;
};

/// A channel for memories 0 (host), 1 (pinned) and 2 (a device).
std::unique_ptr<Channel> test_channel(IdleWorkers& workers);

/// Drives a channel until it has returned `tasks` tasks.
void finish(Channel& channel, std::size_t tasks, std::size_t threads);

/// Runs `test` for `count` seeds on each Highway target that this CPU has, up to the first failure.
void on_every_target(int count, const std::function<testing::AssertionResult(Random&)>& test);

}  // namespace ferry::host::test
