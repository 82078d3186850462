#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/channels/hip/rig.h"

namespace ferry::hip {

inline constexpr std::int64_t kSmall = 512;
inline constexpr std::int64_t kLarge = 5 << 18;

/// Ordered tasks that pass some bytes along, by every kind of command.
class Relay {
 public:
  explicit Relay(Rig& rig) : rig_(rig), last_(rig.allocate(kPinned, contents_)) {
    hop(copy_step(kPinned, kDevice0, kLarge));
    hop(copy_step(kDevice0, kDevice0, kSmall));
    hop(copy_step(kDevice0, kDevice0, kSmall));

    Bytes indices(kSmall);
    for (std::int64_t i = 0; i < kSmall / 8; ++i) std::memcpy(&indices[8 * i], &i, sizeof i);
    hop(gather_step(kDevice0, kSmall / 8, kSmall / 8), rig.allocate(kDevice0, indices));

    // So many nests that their table has to be uploaded.
    Pairs pieces;
    for (std::int64_t at = 0; at < kSmall; at += 4) {
      pieces.nests.push_back({.from = {0, at}, .to = {1, at}, .element = 4});
    }
    hop(step_of(pieces, kDevice0, kDevice0));
    hop(copy_step(kDevice0, kDevice1, kSmall));
    hop(copy_step(kDevice1, kDevice0, kSmall));
    hop(copy_step(kDevice0, kPinned, kSmall));
  }

  /// Returns how many tasks succeeded.
  std::size_t check(Code failure = Code::device_error) {
    const auto ok = [](const auto& hop) { return hop.first->status.ok(); };
    EXPECT_TRUE(std::ranges::is_partitioned(hops_, ok)) << "a task succeeded after a failure";
    for (const auto& [task, target] : hops_) {
      if (task->status.ok()) {
        EXPECT_EQ(rig_.read(target, kSmall), Bytes(&contents_[0], &contents_[kSmall]));
      } else if (!task->status.destination_unspecified()) {
        EXPECT_EQ(rig_.read(target, kSmall), Bytes(kSmall));
      }
    }
    const auto failed = std::ranges::find_if_not(hops_, ok);
    if (failed != hops_.end()) {
      EXPECT_EQ(failed->first->status.code(), failure);
    }
    return std::ranges::count_if(hops_, ok);
  }

  std::size_t size() const { return hops_.size(); }

 private:
  void hop(Step step, std::byte* indices = nullptr) {
    std::byte* next = rig_.allocate(step.to, Bytes(step.bytes));
    hops_.emplace_back(&rig_.add(std::move(step), {last_, next, indices}, true), next);
    last_ = next;
  }

  Rig& rig_;
  Bytes contents_ = random_bytes(kLarge, 1);
  std::byte* last_;
  std::vector<std::pair<const Task*, const std::byte*>> hops_;
};

}  // namespace ferry::hip
