#pragma once

#include <cstddef>

namespace ferry {

/// The threads that drive concurrent channels. Each has a *place*, a number below
/// `PluginContext::host_workers`; the first place follows the last. Every call is thread-safe.
class Workers {
 public:
  /// Whether the embedder's threads stand in for them. There may then be just one.
  virtual bool are_lent() const = 0;
  /// The place of the worker on the calling thread's core. A core that has none gets another's.
  virtual std::size_t place() const = 0;
  /// How many in a row of the `most` workers that follow `place` are awake and driving channels.
  virtual std::size_t awake_after(std::size_t place, std::size_t most) const = 0;
  /// Wakes the `count` workers that follow the caller's place, unless as many are awake.
  virtual void call(std::size_t count) = 0;

 protected:
  ~Workers() = default;
};

/// A second base for a concurrent channel that shares out even the tasks that it runs at once.
class Teamwork {
 public:
  /// Called once, before any task. The workers outlive every later call.
  virtual void meet(Workers& workers) = 0;
  /// Polled by each worker that is awake. Does that worker's part, if it has one, of a task that
  /// another thread has in `Channel::run_at_once`, and says whether it did.
  virtual bool assist(std::size_t place) = 0;

 protected:
  ~Teamwork() = default;
};

}  // namespace ferry
