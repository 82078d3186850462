#pragma once

#include <cstdint>
#include <optional>

#include "channels/file/shuttle.h"
#include "kernels/host/addresses.h"

namespace ferry::file {

/// How many shares a step that takes this long should come in.
std::int64_t share_count(const Step& step, double microseconds);

/// A task, handed to a shuttle one share at a time.
class Shares {
 public:
  Shares(Task& task, Direction direction) : task_(task), direction_(direction) {}

  Task& task() const { return task_; }
  /// Portions are all of one whole. Those of an indirect step come one at a time, in rising order.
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
