#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "channels/fabric/link/endpoint.h"

namespace ferry::fabric {

/// What starts every message on a network provider.
struct FrameHeader {
  enum class Kind : std::uint8_t {
    hello,  ///< Opens a link. It holds a `Contact`: the owner's engine and the client's name.
    where,  ///< The name of the owner's endpoint for RMA, at first and whenever that changes.
    data,
    goodbye,
    abort,
  };
  static constexpr std::uint16_t kMagic = 0xfe77;

  std::uint16_t magic = kMagic;
  std::uint8_t version = kWireVersion;
  Kind kind = Kind::data;
  std::uint32_t sequence = 0;
  std::uint64_t link = 0;  ///< Random, and known only to its two ends.
  std::int64_t core = -1;  ///< The sender's, on loopback.
};

/// The endpoint that carries an engine's messages, for as long as the engine lives. Only its own
/// buffers are ever posted there, so a silent peer can hold none of the application's memory.
class PostOffice {
 public:
  /// What rxm sends without a rendezvous, less the header.
  static constexpr std::size_t kBodyBytes = 16384 - sizeof(FrameHeader);

  /// A peer's place in the address vector, for as long as a link or a message needs it.
  using Address = std::shared_ptr<const fi_addr_t>;
  struct Handlers {
    std::function<void(const FrameHeader& header, Bytes body)> received;
    std::function<void(std::uint64_t link, int error)> sent;
  };

  PostOffice(const Provider& provider, Handlers handlers);
  ~PostOffice();

  Endpoint& endpoint() const { return *endpoint_; }
  Address address_of(const ByteVector& name);
  /// Copies the body. Says false to try later.
  bool send(const Address& to, const FrameHeader& header, Bytes body);
  bool poll();
  bool is_receiving() const { return receive_frames_ != 0 && to_receive_.empty(); }
  bool is_sending() const { return receive_frames_ + to_send_.size() != frames_.size(); }

 private:
  struct Frame : Context {
    bool receives = false;
    Address to{};
    Registration registration{};
    std::array<std::byte, sizeof(FrameHeader) + kBodyBytes> bytes;
  };

  Frame& new_frame(bool receives);
  void post_receives();

  const Provider& provider_;
  Handlers handlers_;
  std::deque<Frame> frames_;
  std::size_t receive_frames_ = 0;
  std::vector<Frame*> to_send_;
  std::vector<Frame*> to_receive_;
  std::map<ByteVector, std::weak_ptr<const fi_addr_t>> addresses_;
  std::unique_ptr<Endpoint> endpoint_;
};

}  // namespace ferry::fabric
