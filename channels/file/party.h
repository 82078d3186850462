#pragma once

#include <cstdint>
#include <deque>

#include "channels/file/shares.h"

namespace ferry::file {

/// Writes that go through their shares in step. Parts of one transfer, such as the fields of a
/// scatter or a window's zeros and its data, can join their runs only if they share windows.
class Party {
 public:
  explicit Party(Task& first);

  /// Takes in a task that writes for the same transfer, and says whether it did. It catches up
  /// first.
  bool admit(Task& task);
  /// Runs one share of the members that are furthest behind. Throws `Error` on failure.
  void advance(const FarRegions<OpenFile>& files, Workshop& workshop);

  std::size_t size() const { return members_.size(); }
  bool done() const { return members_.back().next == count_; }
  double microseconds_a_share() const { return microseconds_a_share_; }

 private:
  struct Member {
    Shares shares;
    std::int64_t next = 0;
  };

  std::deque<Member> members_;  ///< None is ahead of one before it.
  bool sociable_;
  std::int64_t count_;
  double microseconds_a_share_;
};

}  // namespace ferry::file
