#include "harness/bench/yardsticks.h"

#include "harness/ceiling/host_ceiling.h"

namespace ferry::harness {
namespace {

constexpr Microseconds kHostLatency{0.5};
constexpr std::int64_t kLatencyBytes = 4096;

bool crosses_link(const Route& route) { return route.uses(on_device) && route.from != route.to; }

std::int64_t whole_lines(std::int64_t bytes) { return lines_for(bytes) * kLineBytes; }

/// The size of the plain copy or fill that has `traffic` bytes to read and write.
std::int64_t plain_bytes(const Geometry& geometry, const Route& plain, std::int64_t traffic) {
  if (crosses_link(plain)) return whole_lines(geometry.link_payload());
  return whole_lines(geometry.spec.op == Op::fill ? traffic : traffic / 2);
}

/// The route of the plain copy or fill that sets a case's ceiling.
Route ceiling_route(const Case& spec, const Route& route, const Machine& machine) {
  Route plain{.from = spec.op == Op::fill ? route.to : route.from, .to = route.to};
  if (crosses_link(plain) && plain.uses(Place::host) && machine.has(Place::pinned)) {
    (plain.from == Place::host ? plain.from : plain.to) = Place::pinned;
  }
  return plain;
}

}  // namespace

void include_yardsticks(Needs& needs, const Geometry& geometry, const Route& route,
                        const Machine& machine) {
  const Case& spec = geometry.spec;
  const Route plain = ceiling_route(spec, route, machine);
  const std::int64_t source = geometry.source.slot_size();
  const std::int64_t destination = geometry.destination.slot_size();
  // A file's bytes are read into, and written from, the host's allocation of the other role.
  if (plain.from == Place::file) needs.include(Place::host, Role::destination, source);
  if (plain.to == Place::file) needs.include(Place::host, Role::source, destination);
  if (plain.uses(is_far)) return;

  const std::int64_t most_traffic =
      source + geometry.indices.slot_size() + destination * (spec.sums() ? 2 : 1);
  const std::int64_t size = plain_bytes(geometry, plain, most_traffic);
  needs.include(plain.to, Role::destination, size);
  if (spec.op != Op::fill) needs.include(plain.from, Role::source, size);
}

std::optional<Microseconds> Yardsticks::ceiling(const Geometry& geometry, const Indices& indices,
                                                const Traffic& traffic, const Route& route) const {
  const Case& spec = geometry.spec;
  if (spec.group == "small" || geometry.points == 0) return {};
  const Route plain = ceiling_route(spec, route, machine_);
  if (plain.uses(Place::file) && spec.chain_length == 1)
    return time_files(geometry, indices, plain);
  if (plain.uses(is_far)) return {};
  const std::int64_t size = plain_bytes(geometry, plain, traffic.bytes());
  if (spec.op == Op::fill) return time_fill(plain.to, size);
  // Pages that were never written all read from one page of zeros, which stays in the cache.
  if (plain.from == Place::host) workspace_.region(plain.from, Role::source, size).paint({});
  return time_copy(plain, size) * static_cast<double>(spec.chain_length);
}

std::optional<Microseconds> Yardsticks::latency(const Route& route) {
  if (route.uses(is_far)) return {};
  if (!route.uses(on_device)) return kHostLatency;
  const auto [entry, is_new] = latencies_.try_emplace({route.from, route.to});
  if (is_new) entry->second = time_copy(route, kLatencyBytes);
  return entry->second;
}

Microseconds Yardsticks::time_copy(const Route& route, std::int64_t size) const {
  std::byte* to = workspace_.address(route.to, Role::destination);
  const std::byte* from = workspace_.address(route.from, Role::source);
  if (!route.uses(on_device)) return time_host_copy(to, from, size, team_, budget_);
  Driver& plain = machine_.driver(route);
  return median_time(budget_, [&] { plain.copy(to, from, size); });
}

Microseconds Yardsticks::time_fill(Place place, std::int64_t size) const {
  std::byte* to = workspace_.address(place, Role::destination);
  if (!on_device(place)) return time_host_fill(to, size, team_, budget_);
  Driver& plain = machine_.driver(place);
  return median_time(budget_, [&] { plain.fill(to, std::byte{0x5a}, size); });
}

Microseconds Yardsticks::time_files(const Geometry& geometry, const Indices& indices,
                                    const Route& route) const {
  const auto read = [&](Role role) {
    return time_read(role, touched_span(geometry, indices, role));
  };
  Microseconds time{};
  if (route.from == Place::file && geometry.spec.op != Op::fill) time += read(Role::source);
  if (route.to != Place::file) return time;
  if (geometry.spec.sums()) time += read(Role::destination);
  workspace_.region(Place::host, Role::source, geometry.destination.slot_size()).paint({});
  return time + time_write(touched_runs(geometry, indices, Role::destination));
}

Microseconds Yardsticks::time_read(Role role, Range span) const {
  FileStore& file = workspace_.file(role);
  const Role other = role == Role::source ? Role::destination : Role::source;
  const std::span bytes(workspace_.address(Place::host, other) + span.begin, span.end - span.begin);
  const auto sample = [&] {
    file.settle();
    return elapsed([&] { file.read(span.begin, bytes); });
  };
  return repeat(budget_, sample).median;
}

Microseconds Yardsticks::time_write(const std::vector<Range>& runs) const {
  FileStore& file = workspace_.file(Role::destination);
  const std::byte* bytes = workspace_.address(Place::host, Role::source);
  const auto sample = [&] {
    file.settle();
    return elapsed([&] {
      for (const Range run : runs) file.write(run.begin, {bytes + run.begin, bytes + run.end});
      if (machine_.setup().durable) file.flush();
    });
  };
  return repeat(budget_, sample).median;
}

}  // namespace ferry::harness
