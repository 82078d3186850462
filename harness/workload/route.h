#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ferry::harness {

enum class Place : std::uint8_t { host, pinned, device };

struct Route {
  std::string name{};  ///< As it was spelt: `host` and `pageable` are the same place.
  Place from = Place::host;
  Place to = Place::host;

  bool uses(Place place) const { return from == place || to == place; }
  friend bool operator==(const Route& a, const Route& b) {
    return a.from == b.from && a.to == b.to;
  }
};

inline constexpr std::string_view kRouteForm =
    "FROM>TO, each of them host, pageable, pinned or device";

std::optional<Route> parse_route(std::string_view name);

}  // namespace ferry::harness
