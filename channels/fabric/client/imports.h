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
  FarRegions<Import> by_address_;
  /// By engine and serial.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::weak_ptr<Import>> by_name_;
  std::size_t sweep_at_ = 1;
  /// By engine, those that have a buffer.
  std::unordered_map<std::uint64_t, Intervals<const Import*>> positions_;
};

}  // namespace ferry::fabric
