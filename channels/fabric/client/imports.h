#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "channels/fabric/client/client.h"
#include "channels/fabric/intervals.h"

namespace ferry::fabric {

/// An engine's imported regions, by their addresses here and by their owners' names for them.
class Imports {
 public:
  /// Needs no lock.
  const FarRegions<Import>& by_address() const { return by_address_; }

  /// Counts one more buffer of the region. Throws `Error` if it shares bytes with another that is
  /// imported: their addresses here would hide that from the checks for overlap.
  std::shared_ptr<Import> add_buffer(const RegionTicket& ticket);
  void drop_buffer(Import& region);

 private:
  struct OfOwner {
    std::unordered_map<std::uint64_t, std::shared_ptr<Import>> regions;
    Intervals<const Import*> positions;
  };

  FarRegions<Import> by_address_;
  std::unordered_map<std::uint64_t, OfOwner> owners_;
};

}  // namespace ferry::fabric
