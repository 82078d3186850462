#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "channels/fabric/hub.h"
#include "channels/fabric/wire/recipe.h"

namespace ferry::fabric {

/// Turns peers' moves into routines of the engine, and keeps those that may come again.
class Plans {
 public:
  struct Planned {
    std::shared_ptr<const Routine> routine{};
    Range reach{};
    ByteVector indices{};
    bool reduces = false;
    std::int64_t bytes = 0;  ///< That it writes.
  };

  explicit Plans(Hub& hub) : hub_(hub) {}

  void accept(const Reduction& reduction);
  /// Gives and throws what `interpret` does. `client` tells one's box lists from another's.
  std::optional<Planned> plan(const Move& move, Bytes places, Memory region, std::uint64_t client);
  void forget_all();

 private:
  Hub& hub_;
  std::map<std::string, std::shared_ptr<const ReductionTable>> reductions_;
  std::unordered_map<std::string, Planned> known_;
  std::size_t footprint_ = 0;
};

}  // namespace ferry::fabric
