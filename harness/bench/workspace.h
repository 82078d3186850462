#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include "harness/bench/machine.h"
#include "harness/bench/requests.h"
#include "harness/check/verifier.h"

namespace ferry::harness {

/// The memory that some cases need, each in its turn.
class Needs {
 public:
  /// Makes room for a case, its reference and its ceiling, on a route that the machine has.
  void include(const Geometry& geometry, const Route& route, const Machine& machine);
  /// Throws `InputError`, which names `subject`, if the machine has too little.
  void check(const Machine& machine, std::string_view subject) const;

 private:
  friend class Workspace;

  std::map<std::pair<Place, Role>, std::int64_t> allocations_;
  std::map<Role, std::int64_t> images_;
  std::int64_t bookkeeping_ = 0;  ///< Host bytes for pieces, indices and requests.
};

/// For every route that the machine has. Throws `InputError` if it has too little memory.
Needs needs_of(const std::vector<Case>& cases, const Machine& machine);

/// The allocations of a run. They are made once, and every case uses their first bytes.
class Workspace {
 public:
  /// Throws `InputError` if the memory cannot be had.
  Workspace(const Machine& machine, const Needs& needs, Team& team);

  std::byte* address(Place place, Role role) const { return buffer(place, role).data(); }
  Region region(Place place, Role role, std::int64_t size) const;
  Regions regions(const Links& links, const Route& route) const;
  ViewMaker view_maker(const Route& route) const;
  Images images() const;

 private:
  const Buffer& buffer(Place place, Role role) const { return buffers_.at({place, role}); }

  const Machine& machine_;
  Team& team_;
  std::map<std::pair<Place, Role>, Buffer> buffers_;
  std::map<Role, Buffer> images_;
  Buffer bounce_;
};

/// Index arrays lie in the source's memory.
inline Place place_of(Role role, const Route& route) {
  return role == Role::destination ? route.to : route.from;
}

}  // namespace ferry::harness
