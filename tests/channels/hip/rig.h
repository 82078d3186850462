#pragma once

// Drives the emulated plugin's channels directly, with steps made by hand.

#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "ferry/channel/plugin.h"
#include "tests/emulation/control.h"

namespace ferry::hip {

inline constexpr Memory kPageable{0};
inline constexpr Memory kPinned{1};
inline constexpr Memory kDevice0{2};
inline constexpr Memory kDevice1{3};

using Bytes = std::vector<std::byte>;

Bytes random_bytes(std::size_t size, unsigned seed);

/// Slot 0 is the source and slot 1 the destination.
Nest nest_of(std::int64_t element, std::vector<Axis> axes = {});
Step step_of(decltype(Step::shape) shape, Memory from, Memory to);
Step copy_step(Memory from, Memory to, std::int64_t bytes);
/// Gathers `count` values of 8 bytes through the 64-bit indices in slot 2.
Step gather_step(Memory memory, std::int64_t count, std::int64_t target);

/// A plugin with its channels, which gives back everything that it took when it ends.
class Rig {
 public:
  explicit Rig(EngineOptions options = {});
  ~Rig();
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  Plugin& plugin() { return *plugin_; }
  Channel& channel(std::size_t device = 0) { return *channels_.at(device); }

  std::byte* allocate(Memory memory, const Bytes& contents);
  Bytes read(const std::byte* address, std::size_t size);

  /// Adds a task to the next batch.
  Task& add(Step step, std::array<std::byte*, 3> bases, bool ordered = false);
  void submit(std::size_t device = 0, bool urgent = false);
  /// Polls once. Neither this nor `submit` allocates anything of its own.
  Activity progress(std::size_t device = 0) { return channel(device).progress(finished_); }
  /// Polls until all submitted tasks are back, and expects each once and in order.
  void finish(std::size_t device = 0);
  /// Runs the batch, expects it to succeed, and returns the number of commands that it took.
  std::uint64_t run(std::size_t device = 0);

 private:
  struct Job {
    Step step;
    std::array<std::byte*, 3> bases;
    Task task;
  };

  emulation::Resources before_;
  EngineOptions options_;
  std::unique_ptr<Plugin> plugin_;
  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<std::tuple<Memory, void*, std::size_t>> allocations_;
  std::deque<Job> jobs_;
  std::vector<Task*> batch_;
  std::vector<Task*> submitted_;
  std::vector<Task*> finished_;
};

}  // namespace ferry::hip
