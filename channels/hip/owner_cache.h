#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <utility>

namespace ferry::hip {

/// Keeps what was derived from an immutable object, without keeping the object alive. Entries go
/// when room is needed: those of dead owners, then the least recently used.
template <class Value>
class OwnerCache {
 public:
  OwnerCache(std::size_t most_entries, std::size_t most_bytes)
      : most_entries_(most_entries), most_bytes_(most_bytes) {}

  /// Null if there is none.
  std::shared_ptr<Value> find(const std::shared_ptr<const void>& owner, std::uint64_t variant) {
    const auto found = index_.find({owner.get(), variant});
    // A dead owner's address may have been reused.
    if (found == index_.end() || found->second->owner.expired()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return entries_.front().value;
  }

  /// Follows a `find` that gave null.
  void insert(const std::shared_ptr<const void>& owner, std::uint64_t variant,
              std::shared_ptr<Value> value, std::size_t bytes) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      entry = entry->owner.expired() ? erase(entry) : std::next(entry);
    }
    while (!entries_.empty() &&
           (entries_.size() >= most_entries_ || bytes_ + bytes > most_bytes_)) {
      erase(std::prev(entries_.end()));
    }
    entries_.push_front({{owner.get(), variant}, owner, std::move(value), bytes});
    bytes_ += bytes;
    index_[entries_.front().key] = entries_.begin();
  }

 private:
  using Key = std::pair<const void*, std::uint64_t>;
  struct Entry {
    Key key;
    std::weak_ptr<const void> owner;
    std::shared_ptr<Value> value;
    std::size_t bytes;
  };
  using Position = typename std::list<Entry>::iterator;

  Position erase(Position entry) {
    bytes_ -= entry->bytes;
    index_.erase(entry->key);
    return entries_.erase(entry);
  }

  std::size_t most_entries_;
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  std::list<Entry> entries_;  ///< The most recently used first.
  std::map<Key, Position> index_;
};

}  // namespace ferry::hip
