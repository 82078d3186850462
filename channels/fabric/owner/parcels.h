#pragma once

#include <deque>
#include <functional>

#include "channels/fabric/hub.h"

namespace ferry::fabric {

/// Holds the parcels that an engine lends within `message_bytes`. The clients wait their turn.
class Parcels {
 public:
  class Parcel {
   public:
    /// Without `shared` room it takes fresh pages under a fresh key, so that no client sees what
    /// another left.
    Parcel(Parcels& pool, std::shared_ptr<std::byte> shared)
        : pool_(pool), data_(std::move(shared)) {
      if (!data_) {
        const auto pages = std::make_shared<Pages>(kParcelBytes);
        data_ = {pages, pages->data()};
        registration_ = pool.hub_.transport().expose(data(), kParcelBytes, Access::read_write, {});
      }
      ++pool_.lent_;
    }
    ~Parcel() { --pool_.lent_; }
    Parcel(const Parcel&) = delete;
    Parcel& operator=(const Parcel&) = delete;

    std::byte* data() const { return data_.get(); }
    const RemoteKey& key() const { return registration_.key; }

    /// Only once the client has given it back: one that is cut off may still be reading shared
    /// pages.
    void free_pages() const {
      if (!registration_.region) madvise(data(), kParcelBytes, MADV_REMOVE);
    }

    bool busy = false;

   private:
    Parcels& pool_;
    std::shared_ptr<std::byte> data_;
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
