#pragma once

// What the two ends of a session say. The client imported something from the owner. It numbers its
// requests, and the owner replies once to each, in any order. Nothing is ever sent twice, so no
// reduction is applied twice. The functions are pure, and safe on any bytes.

#include <cstdint>
#include <cstring>
#include <functional>
#include <variant>

#include "channels/fabric/wire/codec.h"
#include "channels/fabric/wire/handles.h"

namespace ferry::fabric {

/// A parcel is memory that an owner lends to a client, which reaches it by RMA. It holds the
/// payload of one request, and then the places of its points.
inline constexpr std::int64_t kPayloadBytes = 2 << 20;
inline constexpr std::int64_t kPlacesBytes = 512 << 10;
inline constexpr std::int64_t kParcelBytes = kPayloadBytes + kPlacesBytes;
inline constexpr std::size_t kParcelsPerClient = 6;
/// The payload and places that a record may hold instead.
inline constexpr std::int64_t kMostInlineBytes = 60 << 10;
inline constexpr std::size_t kMostRecordBytes = 64 << 10;
/// A client stops asking once its open requests weigh this much. So an owner holds little for it.
inline constexpr std::int64_t kWindowBytes = 256 << 10;

/// What a request weighs, with this much data in it and in its reply.
constexpr std::int64_t weight_of(std::int64_t inline_bytes) { return 512 + inline_bytes; }

/// How RMA reaches some bytes: the first has the address `base`.
struct RemoteKey {
  std::uint64_t key = 0;
  std::uint64_t base = 0;

  RemoteKey at(std::int64_t offset) const {
    return {key, base + static_cast<std::uint64_t>(offset)};
  }
  static void fields(auto& self, auto& io) { io(self.key, self.base); }
};

/// Either end may ask the other for a sign of life.
struct Ping {
  bool answer = false;

  static void fields(auto& self, auto& io) { io(self.answer); }
};

/// The reply holds a `Grant`.
struct AttachRegion {
  std::uint64_t request = 0;
  Key key{};
  bool would_map = false;

  static void fields(auto& self, auto& io) { io(self.request, self.key, self.would_map); }
};

struct Grant {
  std::int64_t size = 0;
  bool writable = false;
  std::optional<RemoteKey> rma{};
  Bytes ipc{};  ///< An `IpcHandle`, or nothing.

  static void fields(auto& self, auto& io) { io(self.size, self.writable, self.rma, self.ipc); }
};

/// The client has stopped using a region, or only its mapping. There is no reply.
struct Detach {
  std::uint64_t region = 0;
  bool only_unmaps = false;

  static void fields(auto& self, auto& io) { io(self.region, self.only_unmaps); }
};

/// The owner asks for a `Detach`.
struct Revoke {
  std::uint64_t region = 0;

  static void fields(auto& self, auto& io) { io(self.region); }
};

/// The client becomes one of a counter's senders, and may report the outcome of a transfer.
struct Signal {
  std::uint64_t request = 0;
  Key key{};
  std::uint64_t engine = 0;
  std::optional<std::string> outcome{};  ///< Empty text for success.

  static void fields(auto& self, auto& io) {
    io(self.request, self.key, self.engine, self.outcome);
  }
};

/// The reply holds a `Loan`. It comes once the owner has room.
struct Borrow {
  std::uint64_t request = 0;

  static void fields(auto& self, auto& io) { io(self.request); }
};

struct Loan {
  std::uint64_t parcel = 0;  ///< From 1 to `kParcelsPerClient`.
  RemoteKey rma{};  ///< Not needed where the link has room for parcels that both ends reach.

  static void fields(auto& self, auto& io) { io(self.parcel, self.rma); }
};

/// There is no reply.
struct GiveBack {
  std::uint64_t parcel = 0;

  static void fields(auto& self, auto& io) { io(self.parcel); }
};

/// Moves bytes between a region and a payload, which is in the parcel if there is one. Otherwise it
/// is in this record or, for a get, in the reply.
struct Move {
  std::uint64_t request = 0;
  std::uint64_t region = 0;
  std::int64_t offset = 0;
  bool gets = false;
  std::int64_t payload_bytes = 0;
  Bytes recipe{};  ///< Nothing for one run.
  std::uint64_t parcel = 0;
  std::int64_t parcel_places_bytes = 0;
  Bytes places{};
  Bytes payload{};

  static void fields(auto& self, auto& io) {
    io(self.request, self.region, self.offset, self.gets, self.payload_bytes, self.recipe,
       self.parcel, self.parcel_places_bytes, self.places, self.payload);
  }
};

/// On one machine, the owner may do some of a large put's copying: it reads the runs that the
/// client has listed in one of its link's offers.
struct Pull {
  struct Run {
    std::int64_t offset = 0;
    std::int64_t size = 0;

    static void fields(auto& self, auto& io) { io(self.offset, self.size); }
  };
  static constexpr std::size_t kOffers = 2;

  std::uint64_t request = 0;
  std::uint64_t region = 0;
  std::size_t offer = 0;
  std::vector<Run> runs{};

  static void fields(auto& self, auto& io) { io(self.request, self.region, self.offer, self.runs); }
};

struct Reply {
  enum class Verdict : std::uint8_t {
    done,
    refused,
    forgotten,  ///< The move left out boxes that the owner no longer has. Nothing was done.
  };

  std::uint64_t request = 0;
  Verdict verdict = Verdict::done;
  bool crowded = false;  ///< Others wait for a parcel.
  std::string reason{};
  Bytes data{};

  static void fields(auto& self, auto& io) {
    io(self.request, self.verdict, self.crowded, self.reason, self.data);
  }
};

/// On the wire: its size in 4 bytes, the number of its alternative, and its fields.
using Record =
    std::variant<Ping, AttachRegion, Detach, Revoke, Signal, Borrow, GiveBack, Move, Pull, Reply>;

/// Cuts a text to what a record may hold.
inline std::string clipped(const std::string& text) { return text.substr(0, Reader::kMostText); }

void append(ByteVector& stream, const Record& record);

/// Finds the records in a stream that arrives in any pieces.
class RecordParser {
 public:
  /// A record's `Bytes` last until `take` returns. Throws `Malformed`, and is then of no more use.
  void feed(Bytes bytes, const std::function<void(const Record&)>& take);

 private:
  ByteVector partial_;
};

}  // namespace ferry::fabric
