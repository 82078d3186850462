#pragma once

#include <cstdint>

#include "harness/workload/geometry.h"

namespace ferry::harness {

/// What an allocation is for.
enum class Role : std::uint8_t { source, destination, indices };

/// One array among those that a case's requests go through.
struct Stop {
  Role role = Role::source;
  std::int64_t slot_offset = 0;
  const Array* array = nullptr;
};

/// The arrays that a case's requests link. Request `i` goes from stop `i` to stop `i + 1`; even
/// stops lie in the source's allocation, and odd ones in the destination's.
class Links {
 public:
  enum class Slots : std::uint8_t {
    shared,    ///< Two arrays, between which a chain goes back and forth.
    distinct,  ///< A new array at every stop.
  };

  Links(const Geometry& geometry, Slots slots) : geometry_(geometry), slots_(slots) {}

  const Geometry& geometry() const { return geometry_; }
  Slots slots() const { return slots_; }
  std::int64_t count() const { return geometry_.spec.chain_length; }

  const Array& array(Role role) const {
    if (role == Role::indices) return geometry_.indices;
    return role == Role::source ? geometry_.source : geometry_.destination;
  }
  Stop stop(std::int64_t number) const {
    const Role role = number % 2 == 0 ? Role::source : Role::destination;
    const std::int64_t slot = slots_ == Slots::distinct ? number / 2 : 0;
    return {.role = role, .slot_offset = slot * array(role).slot_size(), .array = &array(role)};
  }
  /// The bytes of an allocation that are in use, guards included.
  std::int64_t size(Role role) const {
    if (role == Role::indices) return geometry_.spec.indirect() ? array(role).slot_size() : 0;
    const Stop last = stop(stop(count()).role == role ? count() : count() - 1);
    return last.slot_offset + array(role).slot_size();
  }

 private:
  const Geometry& geometry_;
  Slots slots_;
};

}  // namespace ferry::harness
