#include "harness/bench/yardsticks.h"

#include "harness/ceiling/host_ceiling.h"

namespace ferry::harness {
namespace {

constexpr Microseconds kHostLatency{0.5};
constexpr std::int64_t kLatencyBytes = 4096;

bool crosses_link(const Route& route) {
  return route.uses(Place::device) && route.from != route.to;
}

std::int64_t whole_lines(std::int64_t bytes) {
  return (bytes + kLineBytes - 1) / kLineBytes * kLineBytes;
}

/// The size of the plain copy or fill that has `traffic` bytes to read and write.
std::int64_t plain_bytes(const Geometry& geometry, const Route& plain, std::int64_t traffic) {
  if (crosses_link(plain)) return whole_lines(geometry.link_payload());
  return whole_lines(geometry.spec.op == Op::fill ? traffic : traffic / 2);
}

}  // namespace

Route ceiling_route(const Case& spec, const Route& route, const Machine& machine) {
  Route plain{.from = spec.op == Op::fill ? route.to : route.from, .to = route.to};
  if (crosses_link(plain) && machine.has(Place::pinned)) {
    (plain.from == Place::device ? plain.to : plain.from) = Place::pinned;
  }
  return plain;
}

std::int64_t most_ceiling_bytes(const Geometry& geometry, const Route& plain) {
  return plain_bytes(geometry, plain,
                     geometry.source.slot_size() + geometry.indices.slot_size() +
                         geometry.destination.slot_size() * (geometry.spec.sums() ? 2 : 1));
}

std::optional<Microseconds> Yardsticks::ceiling(const Geometry& geometry, const Traffic& traffic,
                                                const Route& route) const {
  const Case& spec = geometry.spec;
  if (spec.group == "small" || geometry.points == 0) return {};
  const Route plain = ceiling_route(spec, route, machine_);
  const std::int64_t size = plain_bytes(geometry, plain, traffic.bytes());
  if (spec.op == Op::fill) return time_fill(plain.to, size);
  // Pages that were never written all read from one page of zeros, which stays in the cache.
  if (plain.from == Place::host) workspace_.region(plain.from, Role::source, size).paint({});
  return time_copy(plain, size) * static_cast<double>(spec.chain_length);
}

std::optional<Microseconds> Yardsticks::driver(const Geometry& geometry, const Route& route) const {
  const std::optional<PlainCopy> copy = as_plain_copy(geometry);
  if (!copy || !route.uses(Place::device)) return {};
  return time_copy(route, geometry.payload(), *copy);
}

Microseconds Yardsticks::latency(const Route& route) {
  if (!route.uses(Place::device)) return kHostLatency;
  const auto [entry, is_new] = latencies_.try_emplace({route.from, route.to});
  if (is_new) entry->second = time_copy(route, kLatencyBytes);
  return entry->second;
}

Microseconds Yardsticks::time_copy(const Route& route, std::int64_t size, PlainCopy offsets) const {
  std::byte* to = workspace_.address(route.to, Role::destination) + offsets.to;
  const std::byte* from = workspace_.address(route.from, Role::source) + offsets.from;
  if (!route.uses(Place::device)) return time_host_copy(to, from, size, team_, budget_);
  Driver& plain = machine_.driver();
  return median_time(budget_, [&] { plain.copy(to, from, size); });
}

Microseconds Yardsticks::time_fill(Place place, std::int64_t size) const {
  std::byte* to = workspace_.address(place, Role::destination);
  if (place != Place::device) return time_host_fill(to, size, team_, budget_);
  Driver& plain = machine_.driver();
  return median_time(budget_, [&] { plain.fill(to, std::byte{0x5a}, size); });
}

}  // namespace ferry::harness
