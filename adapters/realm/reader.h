#pragma once

#include <map>
#include <mutex>
#include <tuple>

#include "adapters/realm/memories.h"
#include "adapters/realm/request.h"
#include "adapters/realm/translation/domain_cache.h"
#include "adapters/realm/translation/move.h"

namespace ferry::realm {

/// Reads index spaces and layouts out of a request's iterators. It never steps one, so the request
/// can still be handed on. Thread-safe; every call throws `Error` on what Ferry cannot express.
class Reader {
 public:
  explicit Reader(const Memories& memories) : memories_(memories) {}

  /// The most boxes that the request's domain can have.
  static std::size_t boxes_of(const Request& request);
  /// Whether Realm's own channel is quicker: for one field's rows, within the host, between
  /// instances of many small pieces.
  bool suits_realm(const Request& request) const;
  Domain domain_of(const Request& request);
  /// `domain` is the request's, and is not empty.
  Move move_of(const Request& request, const Domain& domain);

 private:
  Reduction reduction_for(const Realm::XferDesRedopInfo& info);

  const Memories& memories_;
  DomainCache domains_;
  std::mutex mutex_;
  /// By number, fold and exclusive. Plans are cached by the address of a reduction's table.
  std::map<std::tuple<Realm::ReductionOpID, bool, bool>, Reduction> reductions_;
};

}  // namespace ferry::realm
