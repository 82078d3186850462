#pragma once

#include <list>
#include <vector>

#include "channels/fabric/client/cutter.h"

namespace ferry::fabric {

class Errands;

/// A task under way. It waits in line at the client that its next piece goes through, so a peer
/// that has no room holds up only the tasks that need it.
class Errand {
 public:
  Errand(Errands& all, Task& task, bool urgent);

  bool is_urgent() const { return urgent_; }
  /// These may be the end of the errand.
  void advance(Client* last = nullptr) noexcept;
  /// It is no longer in line at `client`, which has room for a piece unless it has ended.
  void take_turn(Client& client) noexcept;
  void on_piece_done(const Status& status) noexcept;

 private:
  friend class Errands;

  void cut() noexcept;
  void fail(const Status& status);

  Errands& all_;
  Task& task_;
  bool urgent_;
  Cutter cutter_;
  std::list<Piece> ready_;
  std::size_t under_way_ = 0;
  bool in_line_ = false;
  std::list<Errand>::iterator self_;
};

class Errands {
 public:
  explicit Errands(Workbench bench) : bench_(std::move(bench)) {}

  const Surroundings& surroundings() const { return bench_.surroundings; }
  /// Takes all of the tasks or, if it throws, none.
  void start(std::span<Task* const> tasks, bool urgent);
  /// Appends no more than `finished` has capacity for.
  void collect(std::vector<Task*>& finished);
  bool empty() const { return errands_.empty() && finished_.empty(); }

 private:
  friend class Errand;

  Workbench bench_;
  std::list<Errand> errands_;
  std::list<Errand> finished_;
};

}  // namespace ferry::fabric
