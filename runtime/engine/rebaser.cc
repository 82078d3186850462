#include "runtime/engine/rebaser.h"

#include <algorithm>

#include "runtime/model/parts.h"
#include "runtime/model/refusal.h"

namespace ferry::runtime {
namespace {

std::uintptr_t address_of(const Base& base, std::int64_t offset) {
  return reinterpret_cast<std::uintptr_t>(base.address) + static_cast<std::uintptr_t>(offset);
}

}  // namespace

Rebaser::Rebaser(std::span<const Rebase> rebases) : rebases_(rebases), used_(rebases.size()) {
  for (std::size_t i = 0; i < rebases.size(); ++i) {
    const auto& [old, now] = rebases[i];
    if (old.layout() != now.layout() ||
        !std::ranges::equal(old.bases(), now.bases(), {}, &Base::memory, &Base::memory)) {
      refuse("`rebase` needs two arrays with the same layout and memory, but got ", old.bounds(),
             " and ", now.bounds());
    }
    const std::size_t first = replaced_.size();
    for (std::size_t base = 0; base < old.bases().size(); ++base) {
      replaced_.push_back({UINTPTR_MAX, 0, 0, &old.bases()[base], &now.bases()[base], i});
    }
    for (const Part& part : old.layout().parts()) {
      if (part.bounds.empty()) continue;
      Replaced& bytes = replaced_[first + part.base];
      bytes.begin = std::min(bytes.begin, address_of(*bytes.old, span_of(part).begin));
      bytes.end = std::max(bytes.end, address_of(*bytes.old, span_of(part).end));
    }
    used_[i] = old.bounds().empty();
  }
  std::ranges::sort(replaced_, {}, &Replaced::begin);
  std::uintptr_t highest = 0;
  for (Replaced& bytes : replaced_) bytes.highest_end = highest = std::max(highest, bytes.end);
}

void Rebaser::apply(Slot& slot) {
  if (slot.span.end == 0) return;
  const std::uintptr_t begin = address_of(*slot.base, slot.anchor + slot.span.begin);
  const std::uintptr_t end = address_of(*slot.base, slot.anchor + slot.span.end);
  const Replaced* touched = nullptr;
  const Replaced* holder = nullptr;
  auto next = std::ranges::lower_bound(replaced_, end, {}, &Replaced::begin);
  while (next != replaced_.begin() && (--next)->highest_end > begin) {
    if (next->end <= begin) continue;
    touched = &*next;
    // Where arrays interleave, the one that the view was derived from wins.
    if (next->begin <= begin && end <= next->end && next->old->memory == slot.base->memory &&
        (holder == nullptr || next->old->address == slot.base->address)) {
      holder = touched;
    }
  }
  if (touched == nullptr) return;
  if (holder == nullptr) {
    refuse(slot.name, " reaches outside the array, over ",
           rebases_[touched->rebase].prepared.bounds(), ", that `rebase` replaces");
  }
  slot.anchor =
      static_cast<std::int64_t>(address_of(*slot.base, slot.anchor) - address_of(*holder->old, 0));
  slot.base = holder->now;
  slot.storage = nullptr;
  used_[holder->rebase] = true;
}

void Rebaser::check_all_were_used() const {
  for (std::size_t i = 0; i < used_.size(); ++i) {
    if (used_[i]) continue;
    refuse("`rebase` names an array, over ", rebases_[i].prepared.bounds(),
           ", that no prepared transfer uses");
  }
}

}  // namespace ferry::runtime
