#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "ferry/channel/step.h"
#include "ferry/event.h"

namespace ferry {

/// A plugin's own step, with channels and a route chosen for it. Immutable and thread-safe.
class Routine {
 public:
  virtual ~Routine() = default;

  /// Submits it as an ordinary transfer, with an address for each slot that the step names. `owner`
  /// is held until the engine is done with those addresses. A small one may finish inside the call.
  /// It never throws: an engine that is full or shutting down gives a failed event.
  virtual Event run(std::span<std::byte* const> bases, std::shared_ptr<const void> owner,
                    int priority) const = 0;
  /// Runs it to its end on the calling thread and wakes no other, or gives nothing if it cannot.
  virtual std::optional<Status> run_here(std::span<std::byte* const> bases) const = 0;
};

/// What the engine does for its plugins.
class Services {
 public:
  /// Plans a step between any two memories that processors reach, staged if need be. Throws `Error`
  /// if there is no route, or if a nest that does not reduce overlaps itself in the destination.
  ///
  /// The step need not be in the form that `step.h` promises. Its nests may have axes in any order,
  /// of any sign and of extent 1, and `Pairs` become transposes where that pays. `Step::bytes` and
  /// `Step::transfer_bytes` are worked out. An indirect step has no boxes and no ranges, and its
  /// indices may lie in any memory. Nothing is checked against the size of an allocation.
  virtual std::shared_ptr<const Routine> plan(const Step& step) = 0;

  /// A user event that counts as the engine's own: its callbacks and unseen failures go where the
  /// options say, and a thread that waits for it drives the channels and calls `Plugin::progress`.
  virtual UserEvent user_event() = 0;

  /// As `Engine::extension`: that of the first memory that has one, from any plugin, or null.
  virtual void* extension(std::string_view name) const = 0;

 protected:
  ~Services() = default;
};

}  // namespace ferry
