#include "harness/workload/route.h"

namespace ferry::harness {

std::optional<Place> parse_place(std::string_view name) {
  if (name == "host" || name == "pageable") return Place::host;
  if (name == "pinned") return Place::pinned;
  if (name == "device") return Place::device;
  if (name == "device1") return Place::second_device;
  if (name == "device1-no-peer") return Place::second_device_apart;
  if (name == "file") return Place::file;
  if (name == "remote") return Place::remote;
  if (name == "remote-device") return Place::remote_device;
  return {};
}

std::optional<Route> parse_route(std::string_view name) {
  const std::size_t arrow = name.find('>');
  if (arrow == std::string_view::npos) return {};
  const std::optional<Place> from = parse_place(name.substr(0, arrow));
  const std::optional<Place> to = parse_place(name.substr(arrow + 1));
  if (!from || !to) return {};
  return Route{.name = std::string(name), .from = *from, .to = *to};
}

}  // namespace ferry::harness
