#pragma once

#include <span>
#include <vector>

#include "ferry/prepared.h"
#include "runtime/planner/binding.h"

namespace ferry::runtime {

/// Moves slots from the arrays that a post replaces to the new ones. Every call may refuse.
class Rebaser {
 public:
  explicit Rebaser(std::span<const Rebase> rebases);

  bool empty() const { return rebases_.empty(); }
  void apply(Slot& slot);
  void check_all_were_used() const;

 private:
  /// The bytes that one base of an old array spans.
  struct Replaced {
    std::uintptr_t begin;
    std::uintptr_t end;
    std::uintptr_t highest_end;  ///< Of this and all before it.
    const Base* old;
    const Base* now;
    std::size_t rebase;
  };

  std::span<const Rebase> rebases_;
  std::vector<Replaced> replaced_;  ///< By `begin`.
  std::vector<bool> used_;
};

}  // namespace ferry::runtime
