#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "channels/fabric/client/import.h"
#include "channels/fabric/link/provider.h"
#include "channels/fabric/wire/recipe.h"

namespace ferry::fabric {

class Errand;

/// As much of a task as fits one request: a run of local bytes, and where they go in one region.
struct Piece {
  std::shared_ptr<Import> region{};
  std::int64_t offset = 0;
  bool gets = false;
  bool in_bulk = false;  ///< Whether its transfer is worth waking the owner for.
  std::span<std::byte> payload{};
  DeviceNumber device{};
  /// Without one, the other side is a run too.
  std::optional<Recipe> recipe{};
  Points boxes{};
  ByteVector places{};

  /// Where its points are not neighbours here, the payload is a copy. A get leaves an equal share
  /// of it at each of `homes`.
  ByteVector copy{};
  std::vector<std::byte*> homes{};

  // The rest is for whoever carries it.
  Errand* errand = nullptr;
  std::list<Piece>::iterator self{};
  ByteVector encoded_recipe{};
  std::optional<Loan> loan{};
  int runs_under_way = 0;
  bool awaits_asking = false;
};

}  // namespace ferry::fabric
