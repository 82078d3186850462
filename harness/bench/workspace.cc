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

std::span<std::byte> bytes_of(const Store& store) {
  return {store.buffer().data(), store.buffer().size()};
}

/// Whose capacity an allocation takes up. The second process shares this machine.
Place owner_of(Place place) {
  if (place == Place::remote_device) return Place::device;
  return on_device(place) || place == Place::file ? place : Place::host;
}

}  // namespace

void Needs::include(const Geometry& geometry, const Route& route) {
  const Case& spec = geometry.spec;
  const Links links(geometry, Links::Slots::distinct);
  for (const Role role : {Role::source, Role::destination, Role::indices}) {
    include(place_of(role, route), role, links.size(role));
    if (role != Role::indices) raise(images_[role], links.size(role));
  }
  const std::int64_t pieces = std::ssize(geometry.pieces);
  const std::int64_t requests = spec.requests == Requests::per_piece ? pieces : spec.chain_length;
  raise(bookkeeping_,
        bytes_to_draw_indices(geometry) + pieces * kPieceBytes + requests * kRequestBytes);
}

void Needs::include(Place place, Role role, std::int64_t size) {
  if (size > 0) raise(allocations_[{place, role}], size);
}

void Needs::check(const Machine& machine, std::string_view subject) const {
  std::map<Place, std::int64_t> totals{{Place::host, bookkeeping_}};
  for (const auto& [key, size] : allocations_) totals[owner_of(key.first)] += size;
  for (const auto& [role, size] : images_) totals[Place::host] += size;
  totals.erase(Place::file);  // Preallocating it tells.

  for (const auto& [place, needed] : totals) {
    const std::int64_t available = place == Place::host
                                       ? available_host_bytes()
                                       : static_cast<std::int64_t>(machine.info(place).bytes);
    if (needed <= available) continue;
    throw InputError("{} is too large for {} memory: it needs {}, and there is {}", subject,
                     place == Place::host ? "host" : "device", size_text(needed),
                     size_text(available));
  }
}

Needs needs_of(const std::vector<Case>& cases, const Machine& machine) {
  Needs all;
  for (const Case& spec : cases) {
    const Geometry geometry(spec);
    Needs own;
    for (const Route& route : spec.routes) {
      if (machine.lacks(route)) continue;
      for (Needs* needs : {&own, &all}) {
        needs->include(geometry, route);
        include_yardsticks(*needs, geometry, route, machine);
      }
    }
    own.check(machine, fmt::format("case '{}'", spec.name));
  }
  all.check(machine, "the workload");
  return all;
}

Workspace::Workspace(const Machine& machine, const Needs& needs, Team& team)
    : machine_(machine), team_(team) {
  for (const auto& [key, size] : needs.allocations_) {
    stores_[key] = allocate(key.first, size);
    if (on_host(key.first) || bounce_) continue;
    bounce_ = allocate(machine.has(Place::pinned) ? Place::pinned : Place::host, kBounceBytes);
  }
  for (const auto& [role, size] : needs.images_) images_[role] = allocate(Place::host, size);
}

std::unique_ptr<Store> Workspace::allocate(Place place, std::int64_t size) {
  if (place == Place::file) return std::make_unique<FileStore>(machine_, size);
  if (is_remote(place)) {
    if (!partner_) partner_.emplace(machine_);
    return partner_->allocate(place, size);
  }
  try {
    return std::make_unique<LocalStore>(machine_, place, size);
  } catch (const Error& error) {
    if (error.code() != Code::out_of_memory) throw;
    throw InputError("the workload is too large for memory: {}", error.what());
  }
}

Region Workspace::region(Place place, Role role, std::int64_t size) const {
  if (size == 0) return {{}, team_};
  if (on_host(place)) return {bytes_of(store(place, role)).first(size), team_};
  return {store(place, role), size, bytes_of(*bounce_), team_};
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
  return {bytes_of(*images_.at(Role::source)), bytes_of(*images_.at(Role::destination))};
}

}  // namespace ferry::harness
