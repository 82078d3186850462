#include "channels/hip/mappings.h"

#include <bit>
#include <string>

#include "channels/hip/uses.h"

namespace ferry::hip {
namespace {

/// Whether every value that a reduction writes is one that `ferry/device/atomic.h` swaps.
bool atomics_cover(const Task& task) {
  const Step& step = *task.step;
  const auto size = static_cast<std::uint64_t>(step.reduction->to_size);
  if (size > sizeof(std::uint64_t) || !std::has_single_bit(size)) return false;
  std::uint64_t bits = 0;
  for_each_use(task, [&](const Use& use) { bits |= use.written ? bits_of(use.touched) : 0; });
  for (const Nest& nest : nests_of(step)) {
    for (const Axis& axis : nest.axes) bits |= axis.to;
    for (const std::int64_t stride : nest.to_walk.per_coordinate) bits |= stride;
    bits |= nest.to_walk.per_point;
  }
  if (const auto* indirect = std::get_if<Indirect>(&step.shape); indirect && indirect->scatter) {
    for (const Patch& patch : indirect->scatter->target->patches) {
      for (const std::int64_t stride : patch.strides) bits |= stride;
      if (patch.blocking) bits |= patch.blocking->jump;
    }
  }
  return bits % size == 0;
}

}  // namespace

Mappings::Opened Mappings::open(int device, const DriverHandle& handle) {
  std::unique_lock lock(mutex_);
  const auto known = by_handle_.find(handle);
  const auto entry = known != by_handle_.end() ? known->second : add(device, handle);
  ++entry->second.users;
  lock.unlock();
  const auto last_use = [self = shared_from_this(), entry](std::byte*) { self->drop(entry); };
  return {{reinterpret_cast<std::byte*>(entry->first), last_use}, entry->second.size};
}

Mappings::Entries::iterator Mappings::add(int device, const DriverHandle& handle) {
  // All that can run out of memory comes first.
  Entries one{{0, {.handle = handle}}};
  Entries::node_type node = one.extract(one.begin());
  const auto index = by_handle_.try_emplace(handle).first;
  try {
    const std::byte* base = base_on(device, node.mapped());
    const Whereabouts place = whereabouts(base);
    if (place.size == 0) throw Error(Code::device_error, "HIP does not know a mapping's size");
    node.key() = bits_of(base);
    node.mapped().size = place.begin + place.size - bits_of(base);
  } catch (...) {
    by_handle_.erase(index);
    close(node.mapped());
    throw;
  }
  any_ = true;
  return index->second = entries_.insert(std::move(node));
}

std::byte* Mappings::base_on(int device, Entry& entry) {
  std::byte*& base = entry.bases[device];
  if (base != nullptr) return base;
  void* opened = nullptr;
  check(hipIpcOpenMemHandle(&opened, std::bit_cast<hipIpcMemHandle_t>(entry.handle),
                            hipIpcMemLazyEnablePeerAccess),
        "map another process's memory");
  return base = static_cast<std::byte*>(opened);
}

Mappings::Entries::iterator Mappings::find(const void* address) {
  auto entry = entries_.upper_bound(bits_of(address));
  if (entry == entries_.begin()) return entries_.end();
  --entry;
  return bits_of(address) - entry->first < entry->second.size ? entry : entries_.end();
}

bool Mappings::holds(const void* address) {
  const std::lock_guard lock(mutex_);
  return find(address) != entries_.end();
}

void* Mappings::address_on(int device, std::byte* address) {
  const std::lock_guard lock(mutex_);
  const auto entry = find(address);
  if (entry == entries_.end()) return address;
  return base_on(device, entry->second) + (bits_of(address) - entry->first);
}

void Mappings::check_reduction(const Task& task) {
  if (!any() || !task.step->shared || atomics_cover(task)) return;
  for_each_use(task, [&](const Use& use) {
    if (!use.written || !holds(use.touched)) return;
    const ReductionTable& table = *task.step->reduction;
    throw Error(Code::unsupported,
                "the reduction \"" + table.name + "\" has values of " +
                    std::to_string(table.to_size) +
                    " bytes, and only aligned ones of 1, 2, 4 or 8 are atomic in memory that is "
                    "mapped from another process: promise `exclusive`, or do not map the region");
  });
}

void Mappings::drop(Entries::iterator entry) noexcept {
  std::unique_lock lock(mutex_);
  if (--entry->second.users != 0) return;
  by_handle_.erase(entry->second.handle);
  const Entries::node_type node = entries_.extract(entry);
  any_ = !entries_.empty();
  lock.unlock();
  close(node.mapped());
}

void Mappings::close(const Entry& entry) noexcept {
  for (const auto& opened : entry.bases) {
    if (opened.second == nullptr) continue;
    holds_->free_when_safe(0, [opened] {
      within_device(opened.first, [&] { Releaser<hipIpcCloseMemHandle>()(opened.second); });
    });
  }
}

}  // namespace ferry::hip
