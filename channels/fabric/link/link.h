#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "channels/fabric/link/endpoint.h"
#include "channels/fabric/tuning.h"

namespace ferry::fabric {

enum class Ending : std::uint8_t {
  graceful = 1,  ///< The engine shut down, with none of its own RMA under way.
  broken,
  died,  ///< The process is known to have ended.
};

inline constexpr const char* kPeerShutDown = "its engine has shut down";
inline constexpr const char* kPeerGaveUp = "it has given up on this engine";

/// A run of a region that a client would read or write.
struct Reach {
  std::uint64_t region = 0;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  bool gets = false;
};

/// A reliable, ordered stream of bytes each way between a client and an owner, and RMA from the
/// client. Calls may throw `Error`, after which the link is only good to close.
class Link {
 public:
  /// Called from `Transport::poll`, and never after `close`. The calls do not throw.
  class Listener {
   public:
    virtual void on_bytes(Bytes bytes) = 0;
    virtual void on_rma_done(void* /*cookie*/) {}
    /// Where the run lies in host memory, or null if the client has no right to it.
    virtual std::byte* bytes_for(const Reach& /*reach*/) { return nullptr; }
    virtual void on_end(Ending ending, const std::string& reason) = 0;

   protected:
    ~Listener() = default;
  };

  enum class Start : std::uint8_t { later, posted, done };

  virtual ~Link() = default;
  void report_to(Listener& listener) { listener_ = &listener; }

  /// Takes as many of the bytes as it can now, and says how many.
  virtual std::size_t send(Bytes bytes) = 0;
  /// A write is done when it has been applied.
  virtual Start start(const Rma& rma) = 0;
  /// Whether RMA is a copy by the calling thread, which `start` finishes.
  virtual bool copies_at_once() const { return false; }
  /// Has the owner move a small run within microseconds, and says whether it did. If not, it may
  /// still write the bytes, but before anything that is started or sent later.
  virtual bool pass(const Reach& /*reach*/, std::span<std::byte> /*local*/) { return false; }
  /// How many remote runs an operation may have. It may have `Rma::kMostRuns` or fewer local ones.
  virtual std::size_t most_remote_runs() const = 0;
  /// Room for one of the client's parcels, if both ends have it mapped. It may outlive the link.
  virtual std::shared_ptr<std::byte> shared_parcel(std::uint64_t /*number*/) const {
    return nullptr;
  }
  /// Where RMA is a copy, the client may list runs for the owner to `pull` into runs of equal
  /// sizes.
  virtual void offer(std::size_t /*number*/, std::span<const iovec> /*runs*/) {}
  /// Says whether it got them all.
  virtual bool pull(std::size_t /*number*/, std::span<const iovec> /*into*/) { return false; }
  /// The peer is about to learn a key to this process's memory.
  virtual void note_key_given() {}

  /// Tells the peer if it can, and starts to cut it off.
  virtual void close(Ending ending) noexcept = 0;
  /// After `close`: whether nothing can touch this process's memory through the link any more.
  virtual bool severed() noexcept = 0;

 protected:
  Listener* listener_ = nullptr;
};

/// Makes links, and moves them along. It outlives them.
class Transport {
 public:
  /// Takes the owner's end of a new link, or drops it.
  using Acceptor = std::function<void(std::unique_ptr<Link>)>;

  virtual ~Transport() = default;

  virtual const Costs& costs() const = 0;
  /// For `Contact::name`.
  virtual ByteVector name() const = 0;
  /// Gives the client's end at once, and connects in the background.
  virtual std::unique_ptr<Link> connect(const Contact& owner) = 0;
  /// Opens bytes to the RMA of those who learn the key.
  virtual Registration expose(void* bytes, std::size_t size, Access access,
                              DeviceNumber device) = 0;

  /// Says whether anything happened. It does not throw.
  virtual bool poll(Clock::time_point now) = 0;
  /// As in `Endpoint`.
  virtual bool prepare_to_sleep(std::vector<pollfd>& descriptors) = 0;
  /// Whether the last poll heard from a client that runs on the core which made it.
  virtual bool shares_a_core() const { return false; }
  /// Whether bytes that links took have yet to leave.
  virtual bool sending() const { return false; }
};

inline std::uint64_t remote_rights(Access access) {
  return FI_REMOTE_READ | (access == Access::read_write ? FI_REMOTE_WRITE : 0);
}

/// For any provider but shm.
std::unique_ptr<Transport> make_network_transport(const Provider& provider, std::uint64_t engine,
                                                  Transport::Acceptor acceptor);
std::unique_ptr<Transport> make_shm_transport(const Provider& provider, std::uint64_t engine,
                                              Transport::Acceptor acceptor);

}  // namespace ferry::fabric
