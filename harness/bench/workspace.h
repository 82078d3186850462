#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "harness/bench/machine.h"
#include "harness/bench/requests.h"
#include "harness/check/verifier.h"
#include "harness/memory/file_store.h"
#include "harness/memory/partner.h"

namespace ferry::harness {

/// The memory that some cases need, each in its turn.
class Needs {
 public:
  /// Makes room for a case and its reference, on a route that the machine has.
  void include(const Geometry& geometry, const Route& route);
  void include(Place place, Role role, std::int64_t size);
  /// Throws `InputError`, which names `subject`, if the machine has too little.
  void check(const Machine& machine, std::string_view subject) const;

 private:
  friend class Workspace;

  std::map<std::pair<Place, Role>, std::int64_t> allocations_;
  std::map<Role, std::int64_t> images_;
  std::int64_t bookkeeping_ = 0;  ///< Host bytes for pieces, indices and requests.
};

/// With their ceilings, for every route that the machine has. Throws `InputError` if it has too
/// little memory.
Needs needs_of(const std::vector<Case>& cases, const Machine& machine);

/// The allocations of a run. They are made once, and every case uses their first bytes.
class Workspace {
 public:
  /// Throws `InputError` if the memory cannot be had.
  Workspace(const Machine& machine, const Needs& needs, Team& team);

  const Buffer& buffer(Place place, Role role) const { return store(place, role).buffer(); }
  std::byte* address(Place place, Role role) const { return buffer(place, role).data(); }
  FileStore& file(Role role) const { return static_cast<FileStore&>(store(Place::file, role)); }
  Region region(Place place, Role role, std::int64_t size) const;
  Regions regions(const Links& links, const Route& route) const;
  ViewMaker view_maker(const Route& route) const;
  Images images() const;

 private:
  Store& store(Place place, Role role) const { return *stores_.at({place, role}); }
  std::unique_ptr<Store> allocate(Place place, std::int64_t size);

  const Machine& machine_;
  Team& team_;
  std::optional<Partner> partner_;
  std::map<std::pair<Place, Role>, std::unique_ptr<Store>> stores_;
  std::map<Role, std::unique_ptr<Store>> images_;
  std::unique_ptr<Store> bounce_;
};

/// Index arrays lie in the source's memory, or else in the first of the destination's and the
/// host's that is not far.
inline Place place_of(Role role, const Route& route) {
  if (role == Role::indices && is_far(route.from)) {
    return is_far(route.to) ? Place::host : route.to;
  }
  return role == Role::destination ? route.to : route.from;
}

}  // namespace ferry::harness
