#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ferry::harness {

enum class Place : std::uint8_t {
  host,
  pinned,
  device,
  second_device,
  second_device_apart,  ///< The same device, in an engine without peer access.
  file,
  remote,  ///< Host memory of a second process.
  remote_device,
};

/// Whether it is the memory of one of this process's devices.
constexpr bool on_device(Place place) {
  return place == Place::device || place == Place::second_device ||
         place == Place::second_device_apart;
}
constexpr bool on_host(Place place) { return place == Place::host || place == Place::pinned; }
constexpr bool is_remote(Place place) {
  return place == Place::remote || place == Place::remote_device;
}
/// Whether this process has no pointer to it.
constexpr bool is_far(Place place) { return place == Place::file || is_remote(place); }

struct Route {
  std::string name{};  ///< As it was spelt: `host` and `pageable` are the same place.
  Place from = Place::host;
  Place to = Place::host;

  bool uses(Place place) const { return from == place || to == place; }
  bool uses(bool (*kind)(Place)) const { return kind(from) || kind(to); }
  friend bool operator==(const Route& a, const Route& b) {
    return a.from == b.from && a.to == b.to;
  }
};

inline constexpr std::string_view kRouteForm =
    "FROM>TO, each of them host, pageable, pinned, device, device1, device1-no-peer, file, remote "
    "or remote-device";

std::optional<Place> parse_place(std::string_view name);
std::optional<Route> parse_route(std::string_view name);

}  // namespace ferry::harness
