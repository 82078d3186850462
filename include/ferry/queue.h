#pragma once

#include <mutex>

#include "ferry/engine.h"

namespace ferry {

/// Runs transfers one after another, like a stream. After a failure the rest fail without running,
/// until a `wait` has reported it and nothing was submitted meanwhile. Thread-safe. It must not
/// outlive its engine.
class Queue {
 public:
  enum class Mode : std::uint8_t {
    asynchronous,
    blocking,  ///< `submit` returns only once the transfer has completed.
  };

  explicit Queue(Engine& engine, Mode mode = Mode::asynchronous) : engine_(engine), mode_(mode) {}

  /// Starts `transfer` after everything already in the queue. If it throws, nothing has changed.
  Event submit(Transfer transfer);
  /// Holds back what is submitted later until `event` has succeeded.
  void after(const Event& event);
  /// Completes when everything now in the queue has.
  Event tail() const;
  /// Waits for `tail()`.
  [[nodiscard]] Status wait();

 private:
  Engine& engine_;
  Mode mode_;
  mutable std::mutex mutex_;
  Event last_;
  Event tail_;
  std::uint64_t length_ = 0;
};

}  // namespace ferry
