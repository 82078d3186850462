#include "adapters/realm/translation/domain_cache.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace ferry::realm {
namespace {

struct Entry {
  Box bounds;
  Domain domain;
};

/// Stands in for a map's deleter, until Realm gives the next map a new one.
struct Keeper {
  DomainCache::Deleter deleter;
  std::vector<Entry> entries{};  ///< The most recently used is first.

  void operator()(void* map) {
    entries = std::vector<Entry>();
    deleter(map);
  }

  const Domain* find(const Box& bounds) {
    const auto found = std::ranges::find(entries, bounds, &Entry::bounds);
    if (found == entries.end()) return nullptr;
    std::rotate(entries.begin(), found, found + 1);
    return &entries.front().domain;
  }
};

Keeper& keeper_in(DomainCache::Deleter& deleter) {
  if (deleter.target<Keeper>() == nullptr) deleter = Keeper{.deleter = std::move(deleter)};
  return *deleter.target<Keeper>();
}

}  // namespace

Domain DomainCache::find_or_make(Deleter& deleter, const Box& bounds,
                                 const std::function<Domain()>& make) {
  std::unique_lock lock(mutex_);
  if (const Domain* known = keeper_in(deleter).find(bounds)) return *known;
  lock.unlock();
  Domain domain = make();
  lock.lock();
  Keeper& keeper = keeper_in(deleter);
  if (const Domain* known = keeper.find(bounds)) return *known;
  if (keeper.entries.size() == kDomainsOfAMap) keeper.entries.pop_back();
  keeper.entries.insert(keeper.entries.begin(), {bounds, domain});
  return domain;
}

}  // namespace ferry::realm
