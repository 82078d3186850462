#pragma once

#include <cstdint>
#include <optional>

#include "channels/file/shuttle.h"
#include "kernels/host/addresses.h"

namespace ferry::file {

/// A task, handed to a shuttle one share at a time.
class Shares {
 public:
  Shares(Task& task, Direction direction) : task_(task), direction_(direction) {}

  Task& task() const { return task_; }
  /// Portions come in rising order, and are all of one whole.
  void add(host::Portion portion, Shuttle& shuttle);

 private:
  void add_boxes(const Nest& nest, const Points& points, Range range, host::Portion inside,
                 Shuttle& shuttle) const;
  void add_indirect(const Indirect& step, Range range, host::Portion inside, Shuttle& shuttle);
  void add(host::Block block, host::Portion portion, Shuttle& shuttle) const;

  Task& task_;
  Direction direction_;
  std::optional<host::PointLocator> locator_;
};

}  // namespace ferry::file
