#include "runtime/planner/binding.h"

#include <algorithm>

#include "runtime/model/arithmetic.h"
#include "runtime/model/boxes.h"
#include "runtime/model/parts.h"
#include "runtime/model/refusal.h"

namespace ferry::runtime {
namespace {

struct Role {
  const char* name;
  const char* index_name;
  bool written;
};
constexpr Role kSource{"`from`", "the index array of `from`", false};
constexpr Role kDestination{"`to`", "the index array of `to`", true};

/// Gives each base of the side a slot, anchored at its first part.
void assign_slots(const Side& side, const Role& role, End& end, Binding& binding) {
  const auto first = static_cast<std::uint32_t>(binding.slots.size());
  for (const Base& base : side.view().bases()) {
    binding.slots.push_back({.base = &base,
                             .name = role.name,
                             .written = role.written,
                             .storage = side.storage() ? &side.storage() : nullptr});
    binding.request.slots.push_back(base.memory);
  }
  for (Part& part : end.parts) {
    part.base += first;
    if (binding.request.empty || part.bounds.empty()) continue;
    Slot& slot = binding.slots[part.base];
    if (slot.span.end == 0) slot.anchor = part.offset;
    part.offset -= slot.anchor;
    const Range span = span_of(part);
    slot.span = {std::min(slot.span.begin, span.begin), std::max(slot.span.end, span.end)};
  }
}

/// Narrows the parts to `box`, and renumbers from its corner in the dimensions from `first` on.
void cut_down(Layout::Parts& parts, const Box& box, std::size_t first) {
  crop(parts, box);
  for (Part& part : parts) {
    for (std::size_t d = first; d < box.rank(); ++d) part.bounds.lo[d] -= box.lo[d];
  }
}

/// Describes the points `region` of a side.
void describe(const Side& side, const Box& region, const Role& role, End& end, Binding& binding) {
  const View& view = side.view();
  const Side::Indices* indices = side.indices();
  end.parts.append(view.layout().parts());
  end.window = view.is_window();
  end.constant = side.is_constant();
  if (indices != nullptr) {
    const Box rows = dimensions(region, indices->array_rank, region.rank());
    cut_down(end.parts, product(dimensions(view.bounds(), 0, indices->point_rank), rows),
             indices->point_rank);
  } else if (!end.constant) {
    cut_down(end.parts, region, 0);
  }
  assign_slots(side, role, end, binding);
  if (indices == nullptr) return;

  end.point_rank = indices->point_rank;
  end.array_rank = indices->array_rank;
  end.index_scalar = indices->array.view().scalar();
  if (indices->ranges) {
    end.range_count = indices->array.bounds().extents[0];
    end.first_entry = region.lo[0];
  }
  describe(indices->array,
           indices->ranges ? indices->array.bounds() : dimensions(region, 0, end.array_rank),
           {role.index_name, role.index_name, false}, end.indices.emplace_back(), binding);
}

bool is_integer(Scalar scalar) { return scalar <= Scalar::uint64; }

/// Catches numbers of one kind about to be taken for another. Bytes may hold anything.
void check_scalars(const Transfer& transfer) {
  const auto typed = [](Scalar scalar) { return size_of(scalar) > 1; };
  const Scalar from = transfer.from.view().scalar();
  const Scalar to = transfer.to.view().scalar();
  if (transfer.with) {
    const ReductionTable& table = *transfer.with.table();
    for (const Scalar held : {to, from}) {
      if (table.built_in && typed(held) && held != table.scalar) {
        refuse("`with` is the ", table.name, ", but ", held == to ? "`to`" : "`from`", " holds ",
               name_of(held),
               "; name that type in the reduction, or declare another with View::as");
      }
    }
  } else if (transfer.from.is_constant() && typed(from) && typed(to) && from != to &&
             !(is_integer(from) && is_integer(to))) {
    refuse("the constant is ", name_of(from), ", but `to` holds ", name_of(to),
           "; give the constant that type, or pass raw bytes with constant_bytes");
  }
}

/// How many leading dimensions a domain covers.
std::size_t domain_rank(const Transfer& transfer) {
  const Side::Indices* gather = transfer.from.indices();
  const Side::Indices* scatter = transfer.to.indices();
  if (gather != nullptr && scatter != nullptr && gather->array_rank != scatter->array_rank) {
    refuse("the index array of `from` has rank ", gather->array_rank,
           ", but that of `to` has rank ", scatter->array_rank);
  }
  const Side::Indices* either = gather != nullptr ? gather : scatter;
  return either != nullptr ? either->array_rank : transfer.to.bounds().rank();
}

void narrow(Box& region, const Box& domain, const Role& role) {
  for (std::size_t d = 0; d < domain.rank(); ++d) {
    if (domain.lo[d] < region.lo[d] ||
        domain.lo[d] + domain.extents[d] > region.lo[d] + region.extents[d]) {
      refuse("`domain` covers ", domain, ", which reaches outside ", role.name, " in dimension ", d,
             ": it holds the ", region.extents[d], " coordinates from ", region.lo[d],
             "; View::slice renumbers from 0, while crop and starting_at keep or set coordinates");
    }
    region.lo[d] = domain.lo[d];
    region.extents[d] = domain.extents[d];
  }
}

void narrow(Box& region, std::int64_t count, std::int64_t offset, const Role& role) {
  if (count < 0 || offset < 0 || Wide{offset} + count > region.extents[0]) {
    refuse("`late` gives a count of ", count, " at offset ", offset, ", outside the capacity ",
           region.extents[0], " of ", role.name);
  }
  region.lo[0] += offset;
  region.extents[0] = count;
}

}  // namespace

Binding::Binding(const Transfer& transfer, const Selection* selection) {
  if (transfer.from.view().bases().empty()) refuse("`from` is not set");
  if (transfer.to.view().bases().empty()) refuse("`to` is not set");
  if (transfer.to.is_constant()) refuse("`to` is a constant, which can only be a source");
  check_scalars(transfer);

  const bool constant = transfer.from.is_constant();
  Box to = transfer.to.bounds();
  Box from = constant ? to : transfer.from.bounds();
  const auto refuse_extents = [&] {
    refuse("`from` has the extents ", from.extents, ", but `to` has the extents ", to.extents,
           std::ranges::is_permutation(from.extents, to.extents)
               ? "; dimensions pair up by number, whatever their order in memory, and "
                 "View::permute renumbers them"
               : "; slice the larger side, or name the points to move in `domain`");
  };
  if (from.rank() != to.rank()) refuse_extents();
  const std::size_t rank = domain_rank(transfer);
  const Domain& domain = transfer.domain;
  if (selection != nullptr) {
    if (domain.given() || rank == 0) refuse("`late` needs a dimension, and takes no `domain`");
    narrow(to, selection->count, selection->to_offset, kDestination);
    narrow(from, selection->count, constant ? 0 : selection->from_offset, kSource);
  } else if (domain.given()) {
    check_box(domain.bounds(), "`domain`");
    request.empty = domain.bounds().empty();
    if (request.empty) {
      from.extents = to.extents = Point::filled(to.rank(), 0);
    } else if (domain.bounds().rank() != rank) {
      refuse("`domain` has rank ", domain.bounds().rank(), ", but must have rank ", rank);
    } else {
      narrow(to, domain.bounds(), kDestination);
      narrow(from, domain.bounds(), kSource);
      const auto* share = std::get_deleter<DomainsShare>(domain.boxes());
      request.boxes = share != nullptr ? share->list : domain.boxes();
      request.domain = {domain.boxes()};
    }
  }
  if (from.extents != to.extents) refuse_extents();

  request.extents = to.extents;
  request.empty |= to.empty();
  describe(transfer.from, from, kSource, request.from, *this);
  describe(transfer.to, to, kDestination, request.to, *this);
  if (transfer.with) request.reduction = {transfer.with.table()};
  request.on_bad_index = transfer.on_bad_index;
  request.unique = transfer.unique;
  request.exclusive = transfer.exclusive;
  request.disjoint = transfer.disjoint;
}

Operands::Operands(std::span<const Slot> slots, std::size_t memory_count) {
  for (const Slot& slot : slots) {
    const Base& base = *slot.base;
    if (base.memory.id >= memory_count) {
      refuse(slot.name, " lies in memory ", base.memory.id, ", but the engine has only ",
             memory_count);
    }
    if (slot.written && !base.writable)
      refuse(slot.name,
             " is a view of const data, or of a read-only file or region; use a pointer that is "
             "not const, or Access::read_write");
    const Wide address = Wide{reinterpret_cast<std::uintptr_t>(base.address)} + slot.anchor;
    addresses.push_back(reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(address)));
    if (slot.span.end == 0) continue;
    if (base.address == nullptr) refuse(slot.name, " has a null base, but is not empty");
    if (address + slot.span.begin <= 0 || address + slot.span.end > UINTPTR_MAX) {
      refuse(slot.name, " reaches from ", slot.anchor + slot.span.begin, " to ",
             slot.anchor + slot.span.end, " bytes past its base, outside the address space");
    }
    if (slot.storage != nullptr) {
      owners.push_back(*slot.storage);
    } else if (base.owned && !slot.kept) {
      owners.push_back(base.owner.lock());
      if (!owners.back())
        refuse(slot.name,
               " is a view of a buffer that was destroyed; keep the Buffer until the transfer is "
               "submitted");
    }
  }
}

std::vector<Placement> place(std::span<const Slot> slots, const Addresses& addresses,
                             bool disjoint) {
  const auto bound = [&](std::size_t slot, std::int64_t offset) {
    return reinterpret_cast<std::uintptr_t>(addresses[slot]) + static_cast<std::uintptr_t>(offset);
  };
  if (slots.size() == 2 && (bound(0, slots[0].span.end) <= bound(1, slots[1].span.begin) ||
                            bound(1, slots[1].span.end) <= bound(0, slots[0].span.begin))) {
    return {};
  }
  struct Extent {
    std::uintptr_t begin;
    std::uintptr_t end;
    std::uint32_t slot;
  };
  detail::InlineVector<Extent, 4> extents;
  for (std::uint32_t i = 0; i < slots.size(); ++i) {
    if (slots[i].span.end == 0 || (disjoint && !slots[i].written)) continue;
    extents.push_back({bound(i, slots[i].span.begin), bound(i, slots[i].span.end), i});
  }
  std::vector<Placement> placements;
  std::ranges::sort(extents, {}, &Extent::begin);
  for (std::size_t first = 0, next = 0; first < extents.size(); first = next) {
    bool written = false;
    std::uintptr_t end = extents[first].end;
    for (; next < extents.size() && extents[next].begin < end; ++next) {
      end = std::max(end, extents[next].end);
      written |= slots[extents[next].slot].written;
    }
    if (next - first < 2 || !written) continue;
    while (placements.size() < slots.size()) {
      placements.push_back({.cluster = static_cast<std::uint32_t>(placements.size())});
    }
    for (const Extent& extent : std::span(extents).subspan(first, next - first)) {
      const auto address = reinterpret_cast<std::uintptr_t>(addresses[extent.slot]);
      placements[extent.slot] = {extents[first].slot,
                                 static_cast<std::int64_t>(address - extents[first].begin)};
    }
  }
  return placements;
}

}  // namespace ferry::runtime
