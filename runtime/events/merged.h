#pragma once

#include <memory>
#include <span>

#include "runtime/events/preconditions.h"

namespace ferry::runtime {

/// An event that completes when several have, with the first failure among them. It takes all its
/// memory when it is made, so make it before the work that it is to stand for has started.
class Merged : public EventState, private Preconditions::Owner {
 public:
  explicit Merged(std::size_t capacity) { inputs_.reserve(capacity); }

  /// At most `capacity` of the events are unfinished or have failed.
  static Event of(std::unique_ptr<Merged> merged, std::span<const Event> events) noexcept;
  Lineage lineage() const override { return lineage_; }

 protected:
  /// Whether, given this failure, the destination's bytes are unspecified.
  virtual bool wrote(const Status& failure) const { return failure.destination_unspecified(); }

 private:
  void on_preconditions(Event failure) noexcept override;

  Preconditions inputs_;
  Lineage lineage_;
};

/// For a transfer that is done.
inline bool may_have_written(const Event& transfer) {
  return succeeded(transfer) || status_of(transfer).destination_unspecified();
}

/// The event of several transfers that were posted as one, and so are cancelled as one.
class Group final : public Merged {
 public:
  explicit Group(std::size_t capacity) : Merged(capacity) { members_.reserve(capacity); }

  void add(Event member) noexcept { members_.push_back(std::move(member)); }
  static Event of(std::unique_ptr<Group> group) noexcept;
  void cancel() override;

 private:
  bool wrote(const Status& failure) const override;

  Events members_;
};

}  // namespace ferry::runtime
