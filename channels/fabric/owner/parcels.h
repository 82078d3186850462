#pragma once

#include <deque>
#include <functional>

#include "channels/fabric/hub.h"

namespace ferry::fabric {

/// Holds the parcels that an engine lends within `message_bytes`. The clients wait their turn.
class Parcels {
 public:
  /// Fresh pages under a fresh key, so no client sees what another left.
  class Parcel {
   public:
    explicit Parcel(Parcels& pool)
        : pool_(pool),
          registration_(
              pool.hub_.transport().expose(pages_.data(), kParcelBytes, Access::read_write, {})) {
      ++pool_.lent_;
    }
    ~Parcel() { --pool_.lent_; }
    Parcel(const Parcel&) = delete;
    Parcel& operator=(const Parcel&) = delete;

    std::byte* data() const { return pages_.data(); }
    const RemoteKey& key() const { return registration_.key; }

    bool busy = false;

   private:
    Parcels& pool_;
    Pages pages_{kParcelBytes};
    Registration registration_;
  };

  explicit Parcels(Hub& hub) : hub_(hub) {}

  bool is_crowded() const { return !waiting_.empty(); }
  /// Calls `lend`, now or later, when it may make a parcel.
  void when_there_is_room(std::function<void()> lend) {
    waiting_.push_back(std::move(lend));
    serve();
  }
  /// To be called when parcels have gone.
  void serve() {
    while (is_crowded() && lent_ < hub_.options().message_bytes / kParcelBytes) {
      const std::function<void()> lend = std::move(waiting_.front());
      waiting_.pop_front();
      lend();
    }
  }

 private:
  Hub& hub_;
  std::size_t lent_ = 0;
  std::deque<std::function<void()>> waiting_;
};

}  // namespace ferry::fabric
