#include "harness/bench/workspace.h"

#include <algorithm>

#include "harness/bench/yardsticks.h"
#include "harness/support/input_error.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

constexpr std::int64_t kBounceBytes = std::int64_t{32} << 20;
/// Roughly what the harness and the engine keep for each piece, and for each request.
constexpr std::int64_t kPieceBytes = 512;
constexpr std::int64_t kRequestBytes = 2048;

void raise(std::int64_t& size, std::int64_t least) { size = std::max(size, least); }

std::span<std::byte> bytes_of(const Buffer& buffer) { return {buffer.data(), buffer.size()}; }

}  // namespace

void Needs::include(const Geometry& geometry, const Route& route, const Machine& machine) {
  const Case& spec = geometry.spec;
  const Links links(geometry, Links::Slots::distinct);
  for (const Role role : {Role::source, Role::destination, Role::indices}) {
    raise(allocations_[{place_of(role, route), role}], links.size(role));
    if (role != Role::indices) raise(images_[role], links.size(role));
  }

  const Route plain = ceiling_route(spec, route, machine);
  const std::int64_t size = most_ceiling_bytes(geometry, plain);
  raise(allocations_[{plain.to, Role::destination}], size);
  if (spec.op != Op::fill) raise(allocations_[{plain.from, Role::source}], size);

  const std::int64_t pieces = std::ssize(geometry.pieces);
  const std::int64_t requests = spec.requests == Requests::per_piece ? pieces : spec.chain_length;
  raise(bookkeeping_,
        bytes_to_draw_indices(geometry) + pieces * kPieceBytes + requests * kRequestBytes);
}

void Needs::check(const Machine& machine, std::string_view subject) const {
  std::int64_t host = bookkeeping_;
  std::int64_t device = 0;
  for (const auto& [key, size] : allocations_) (key.first == Place::device ? device : host) += size;
  for (const auto& [role, size] : images_) host += size;

  const auto require = [&](std::int64_t needed, std::int64_t available, std::string_view memory) {
    if (needed <= available) return;
    throw InputError("{} is too large for {} memory: it needs {}, and there is {}", subject, memory,
                     size_text(needed), size_text(available));
  };
  if (device > 0) {
    require(device, static_cast<std::int64_t>(machine.info(Place::device).bytes), "device");
  }
  require(host, available_host_bytes(), "host");
}

Needs needs_of(const std::vector<Case>& cases, const Machine& machine) {
  Needs all;
  for (const Case& spec : cases) {
    const Geometry geometry(spec);
    Needs own;
    for (const Route& route : spec.routes) {
      if (machine.lacks(route)) continue;
      own.include(geometry, route, machine);
      all.include(geometry, route, machine);
    }
    own.check(machine, fmt::format("case '{}'", spec.name));
  }
  all.check(machine, "the workload");
  return all;
}

Workspace::Workspace(const Machine& machine, const Needs& needs, Team& team)
    : machine_(machine), team_(team) {
  const auto allocate = [&](Place place, std::int64_t size) {
    try {
      return machine.engine().allocate<std::byte>(machine.memory(place), row_major(size));
    } catch (const Error& error) {
      if (error.code() != Code::out_of_memory) throw;
      throw InputError("the workload is too large for memory: {}", error.what());
    }
  };
  for (const auto& [key, size] : needs.allocations_) {
    if (size > 0) buffers_[key] = allocate(key.first, size);
    if (key.first == Place::device && bounce_.size() == 0) {
      bounce_ = allocate(machine.has(Place::pinned) ? Place::pinned : Place::host, kBounceBytes);
    }
  }
  for (const auto& [role, size] : needs.images_) images_[role] = allocate(Place::host, size);
}

Region Workspace::region(Place place, Role role, std::int64_t size) const {
  if (size == 0) return {{}, team_};
  const std::span<std::byte> bytes = bytes_of(buffer(place, role)).first(size);
  if (place != Place::device) return {bytes, team_};
  return {bytes, team_, machine_.driver(), bytes_of(bounce_)};
}

Regions Workspace::regions(const Links& links, const Route& route) const {
  const auto of = [&](Role role) { return region(place_of(role, route), role, links.size(role)); };
  return {of(Role::source), of(Role::destination), of(Role::indices)};
}

ViewMaker Workspace::view_maker(const Route& route) const {
  return [this, route](Role role, Layout layout, std::int64_t offset, Scalar scalar) {
    return buffer(place_of(role, route), role).view(std::move(layout), offset, scalar);
  };
}

Images Workspace::images() const {
  return {bytes_of(images_.at(Role::source)), bytes_of(images_.at(Role::destination))};
}

}  // namespace ferry::harness
