#include "channels/hip/aliases.h"

#include "channels/hip/uses.h"

namespace ferry::hip {
namespace {

void* on_device(const Device& device, Mappings& mappings, const Use& use) {
  const Place place = device.place_of(use.memory);
  if (place == Place::peer) return mappings.address_on(device.number(), use.touched);
  void* address = use.touched;
  if (place == Place::pinned) {
    check(hipHostGetDevicePointer(&address, use.touched, 0), "map pinned memory");
  }
  return address;
}

}  // namespace

const Task& Aliases::translate(const Device& device, Mappings& mappings, const Task& task) {
  bases_.clear();
  for_each_use(task, [&](const Use& use) {
    if (use.slot >= bases_.size()) bases_.resize(use.slot + 1);
    std::byte*& base = bases_[use.slot];
    if (base != nullptr) return;
    base = task.bases[use.slot];
    if (use.touched == nullptr) return;
    const std::uintptr_t shift = bits_of(on_device(device, mappings, use)) - bits_of(use.touched);
    base = reinterpret_cast<std::byte*>(bits_of(base) + shift);
  });
  translated_ = {.step = task.step, .bases = bases_.data(), .ordered = task.ordered};
  return translated_;
}

}  // namespace ferry::hip
