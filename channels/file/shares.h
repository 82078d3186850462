#pragma once

#include <cstdint>
#include <optional>

#include "channels/file/shuttle.h"
#include "kernels/host/addresses.h"

namespace ferry::file {

/// A task, handed to a shuttle one share at a time.
class Shares {
 public:
  Shares(Task& task, Direction direction, double microseconds);

  Task& task() const { return task_; }
  Direction direction() const { return direction_; }
  bool done() const { return next_ == count_; }
  double microseconds_each() const { return microseconds_each_; }
  void add_next(Shuttle& shuttle);

 private:
  void add_boxes(const Nest& nest, const Points& points, Range range, host::Portion inside,
                 Shuttle& shuttle) const;
  void add_indirect(const Indirect& step, Range range, host::Portion inside, Shuttle& shuttle);
  void add(host::Block block, host::Portion portion, Shuttle& shuttle) const;

  Task& task_;
  Direction direction_;
  std::int64_t count_;
  std::int64_t next_ = 0;
  double microseconds_each_;
  std::optional<host::PointLocator> locator_;
};

}  // namespace ferry::file
