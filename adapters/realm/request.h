#pragma once

#include <realm/transfer/transfer.h>

#include <cstddef>
#include <span>
#include <vector>

#include "adapters/realm/translation/move.h"

namespace ferry::realm {

/// What Realm asks of a channel: the arguments of `XferDesFactory::create_xfer_des`. It must be
/// finished or handed on exactly once, and keeps its operation alive until then.
struct Request {
  Realm::TransferOperation* operation = nullptr;
  Realm::XferDesID guid = 0;
  /// The source, unless this is a fill; then the indices, if there are any.
  std::vector<Realm::XferDesPortInfo> inputs{};
  std::vector<Realm::XferDesPortInfo> outputs{};
  int priority = 0;
  Realm::XferDesRedopInfo reduction{};
  std::span<const std::byte> fill_value{};
  std::size_t fill_bytes = 0;

  Kind kind() const;
  /// A port that walks the call's own index space.
  const Realm::XferDesPortInfo& direct_port() const;
  /// Of a scatter: whether its caller has ruled out equal indices.
  bool promises_distinct_indices() const;

  /// Whether the operation has no later request for `factory`.
  bool is_last_for(const Realm::XferDesFactory& factory) const;
  /// Tells Realm that the data has arrived.
  void finish() const;
  /// Leaves it to the cheapest channel of Realm's own. False if none can do it in one hop.
  bool hand_on() const;

 private:
  std::size_t position() const;
};

}  // namespace ferry::realm
