#pragma once

#include <optional>
#include <span>

#include "runtime/planner/request.h"

namespace ferry::runtime {

using Addresses = detail::InlineVector<std::byte*, 4>;
/// Keeps buffers, constants and index lists alive while a transfer runs.
using Owners = detail::InlineVector<std::shared_ptr<const void>, 2>;

/// The part of one base that a transfer uses.
struct Slot {
  const Base* base = nullptr;
  const char* name = "";    ///< For messages.
  std::int64_t anchor = 0;  ///< From the base to the address that the plan's offsets count from.
  Range span{};             ///< From that address.
  bool written = false;
  bool kept = false;  ///< Whether the transfer has a share in the base's buffer already.
  const std::shared_ptr<const void>* storage = nullptr;  ///< The side's own copy of the bytes.
};
using Slots = detail::InlineVector<Slot, 4>;

/// The values of a `LateRange`.
struct Selection {
  std::int64_t count = 0;
  std::int64_t from_offset = 0;
  std::int64_t to_offset = 0;
};

/// A transfer, split into what decides its plan and what does not. It points into the transfer.
struct Binding {
  /// Refuses a transfer whose sides and domain do not fit together.
  explicit Binding(const Transfer& transfer, const Selection* selection = nullptr);

  Request request;
  Slots slots;
};

/// The addresses that a plan runs on.
struct Operands {
  Operands() = default;
  /// Refuses bases that are null, freed, read-only or in no memory of the engine.
  Operands(std::span<const Slot> slots, std::size_t memory_count);

  Addresses addresses;
  Owners owners;
};

/// For `Request::placements`. `disjoint` is the caller's promise.
std::vector<Placement> place(std::span<const Slot> slots, const Addresses& addresses,
                             bool disjoint);

}  // namespace ferry::runtime
