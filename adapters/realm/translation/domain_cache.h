#pragma once

#include <cstddef>
#include <functional>
#include <mutex>

#include "ferry/domain.h"

namespace ferry::realm {

/// Keeps the domains of sparse index spaces, so that each is analysed and uploaded once.
///
/// Realm gives the number of a destroyed sparsity map to the next one, so a number is no key.
/// Instead the domains are kept inside the function that will delete their map, and go with it.
class DomainCache {
 public:
  using Deleter = std::function<void(void* map)>;

  /// Index spaces with different bounds may share a map. The least recently used make way.
  static constexpr std::size_t kDomainsOfAMap = 16;

  /// The map that `deleter` belongs to must live until this returns. `make` runs under no lock.
  Domain find_or_make(Deleter& deleter, const Box& bounds, const std::function<Domain()>& make);

 private:
  std::mutex mutex_;
};

}  // namespace ferry::realm
