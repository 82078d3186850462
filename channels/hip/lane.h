#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <vector>

#include "channels/hip/device.h"
#include "channels/hip/tuning.h"
#include "channels/hip/vendor.h"
#include "ferry/channel/channel.h"
#include "kernels/hip/signal.h"

namespace ferry::hip {

/// Numbers the pieces of work on a lane, from 1.
using Ticket = std::uint64_t;

/// A stream, and the means to learn how far it has got without waiting for it.
///
/// Its device must be current for every call but `poll`.
class Lane {
 public:
  enum class State : std::uint8_t { running, finished, lost };

  Lane(Device& device, bool urgent);

  hipStream_t stream() const { return stream_.get(); }

  /// Begins the next piece of work. Whatever is enqueued until the next call belongs to it.
  Ticket begin() { return ++begun_; }
  /// Makes later work wait for all that `other` has been given.
  void wait_for(Lane& other);

  /// What a kernel that ends the present piece must raise, if anything. Call `signalled` once it is
  /// launched.
  Signal signal() { return device_.raises_flags() ? Signal{&mailbox_->flag, begun_} : Signal{}; }
  void signalled() {
    if (device_.raises_flags()) marked_ = begun_;
  }
  /// Makes sure that the end of the present piece will be noticed: by the flag, or else by an
  /// event. If both fail it is noticed later, when the stream has drained.
  void mark();

  /// Ready for the present piece, which must then end with `mark_with_bad_points`.
  BadCounter* bad_counter();
  void mark_with_bad_points();
  /// The count of a finished piece that was marked so.
  BadPoints bad_points(Ticket ticket) const;

  State poll(Ticket ticket);
  /// Why work was lost.
  const Status& loss() const { return loss_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Mailbox {
    std::uint64_t flag;
    std::array<BadCounter, kChannelTuning.flights> reports;  ///< By ticket.
  };
  struct Marker {
    Ticket ticket;
    OwnedEvent event;
  };

  void read_flag();
  void ask_driver(bool about_stream);

  Device& device_;
  PinnedPointer<Mailbox> mailbox_;
  DevicePointer<BadCounter> counter_;
  std::deque<Marker> markers_;
  std::vector<OwnedEvent> spare_events_;
  OwnedEvent tail_;
  OwnedStream stream_;  // Last, so that it drains before the rest goes.

  Ticket begun_ = 0;
  Ticket marked_ = 0;
  Ticket finished_ = 0;
  Ticket lost_ = 0;
  Status loss_;
  bool counter_ready_ = false;
  /// The lanes that this one has waited for, and up to which ticket.
  std::vector<std::pair<const Lane*, Ticket>> waited_for_;

  Ticket awaited_ = 0;
  Clock::time_point next_error_poll_;
};

}  // namespace ferry::hip
