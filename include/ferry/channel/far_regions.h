#pragma once

// For memories that no processor reaches. Each region of one is named by a range of addresses that
// is reserved and never backed, so views, slices and overlap checks work on it as on any array,
// and a stray access faults.

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "ferry/status.h"

namespace ferry {

/// Addresses that nothing else in the process has.
class AddressRange {
 public:
  explicit AddressRange(std::size_t size) : size_(size + 1) {
    void* begin =
        mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (begin == MAP_FAILED || size_ == 0) {
      throw Error(Code::out_of_memory,
                  "the process has no " + std::to_string(size) + " addresses left for a region");
    }
    begin_ = static_cast<std::byte*>(begin);
  }
  AddressRange(const AddressRange&) = delete;
  AddressRange& operator=(const AddressRange&) = delete;
  ~AddressRange() { munmap(begin_, size_); }

  std::byte* begin() const { return begin_; }
  /// The address at `size()` is the range's too, so that an empty one has an address.
  std::size_t size() const { return size_ - 1; }
  bool holds(const std::byte* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(begin_) <
           size_;
  }

 private:
  std::size_t size_;
  std::byte* begin_ = nullptr;
};

/// Finds regions by address. It owns none. `Region::addresses()` gives an `AddressRange`.
template <class Region>
class FarRegions {
 public:
  void add(const std::shared_ptr<Region>& region) {
    const std::lock_guard guard(lock_);
    // Also keeps a dead region from hiding the end of a later one that has its addresses.
    const std::byte* begin = region->addresses().begin();
    regions_.erase(regions_.lower_bound(begin),
                   regions_.upper_bound(begin + region->addresses().size()));
    if (regions_.size() >= sweep_at_) {
      std::erase_if(regions_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = 2 * regions_.size() + 1;
    }
    regions_[begin] = region;
  }

  /// Null if no living region holds the address. Thread-safe.
  std::shared_ptr<Region> find(const std::byte* address) const {
    std::shared_ptr<Region> region;
    if (const std::lock_guard guard(lock_); true) {
      const auto next = regions_.upper_bound(address);
      if (next != regions_.begin()) region = std::prev(next)->second.lock();
    }
    return region && region->addresses().holds(address) ? region : nullptr;
  }

 private:
  mutable std::mutex lock_;
  std::map<const std::byte*, std::weak_ptr<Region>> regions_;
  std::size_t sweep_at_ = 1;
};

}  // namespace ferry
