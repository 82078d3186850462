#include "channels/fabric/wire/handles.h"

#include <cstring>

#include "ferry/limits.h"

namespace ferry::fabric {
namespace {

/// A handle is its tag, the version, its fields, zeros, and the digest of all those.
struct Form {
  std::uint8_t tag;
  const char* name;
};
constexpr Form kAddress{'A', "network address"};
constexpr Form kRegion{'R', "region handle"};
constexpr Form kCounter{'C', "counter handle"};

template <class Handle, class Content>
Handle seal_as(Form form, const Content& content) {
  ByteVector bytes;
  Writer{bytes}(form.tag, kWireVersion, content);
  Handle handle;
  bytes.resize(handle.bytes.size() - sizeof(std::uint32_t));
  std::ranges::copy(bytes, handle.bytes.begin());
  const std::uint32_t sum = digest(bytes);
  std::memcpy(&handle.bytes[bytes.size()], &sum, sizeof sum);
  return handle;
}

[[noreturn]] void refuse(Form form, const std::string& reason) {
  throw Error(Code::invalid_argument, std::string("not a ") + form.name + ": " + reason);
}

template <class Content>
Content unseal_as(Form form, Bytes handle) {
  std::uint32_t sum = 0;
  const Bytes bytes = handle.first(handle.size() - sizeof sum);
  std::memcpy(&sum, &handle[bytes.size()], sizeof sum);
  if (bytes[0] != std::byte{form.tag} || sum != digest(bytes)) {
    refuse(form, "its bytes are of something else, or were changed");
  }
  if (bytes[1] != std::byte{kWireVersion}) {
    refuse(form, "it has version " + std::to_string(static_cast<int>(bytes[1])) +
                     ", but this library has version " + std::to_string(kWireVersion));
  }
  try {
    return Reader(bytes.subspan(2)).read<Content>();
  } catch (const Malformed& error) {
    refuse(form, error.what());
  }
}

}  // namespace

std::uint32_t digest(Bytes bytes) {
  std::uint32_t hash = 0x811c9dc5;  // FNV-1a
  for (const std::byte byte : bytes) hash = (hash ^ static_cast<std::uint32_t>(byte)) * 0x01000193;
  return hash;
}

NetworkAddress seal(const Contact& contact) { return seal_as<NetworkAddress>(kAddress, contact); }
RegionHandle seal(const RegionTicket& ticket) { return seal_as<RegionHandle>(kRegion, ticket); }
CounterHandle seal(const CounterTicket& ticket) { return seal_as<CounterHandle>(kCounter, ticket); }

Contact unseal(const NetworkAddress& address) {
  return unseal_as<Contact>(kAddress, address.bytes);
}

RegionTicket unseal(const RegionHandle& handle) {
  auto ticket = unseal_as<RegionTicket>(kRegion, handle.bytes);
  if (ticket.size < 0 || ticket.size > kMaxBytes || ticket.position < 0 ||
      ticket.position > 4 * kMaxBytes) {
    refuse(kRegion, "it claims " + std::to_string(ticket.size) + " bytes at an impossible place");
  }
  return ticket;
}

CounterTicket unseal(const CounterHandle& handle) {
  return unseal_as<CounterTicket>(kCounter, handle.bytes);
}

}  // namespace ferry::fabric
