#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "runtime/model/boxes.h"
#include "runtime/planner/pieces.h"

namespace ferry::runtime {

/// The points of a step, and how each of its operands moves over them.
struct Tour {
  Points points;
  std::vector<Walk> walks;
};

enum class Sequence : std::uint8_t {
  memory,  ///< That of the operands' addresses, the first operand counting most.
  boxes,   ///< Box by box, dimension 0 fastest. For one box, that is the domain's order.
  domain,
};

/// The same points as runs along dimension 0, in the domain's order.
PackedBoxes as_rows(const BoxList& list);

/// Finds the points of a space within boxes. It remembers the lists that it makes, so that steps
/// over the same points share them.
class Surveyor {
 public:
  explicit Surveyor(const Space& space) : space_(space) {}

  /// The space's boxes within `box`, which has their rank, relative to its corner. Null if the
  /// space is dense; a list of none if they miss it.
  std::shared_ptr<const BoxList> within(const Box& box);

  /// A tour of `boxes`, or if null of all the points, within the first `rank` dimensions of the
  /// operands, which have the same bounds.
  Tour tour(std::shared_ptr<const BoxList> boxes, std::size_t rank,
            std::span<const Part* const> operands, Sequence sequence);

 private:
  using Key = std::pair<std::shared_ptr<const BoxList>, std::vector<std::int64_t>>;
  enum Derivation : std::int64_t { kClipped, kWhole, kRows, kBlocks };

  template <class Make>
  std::shared_ptr<const BoxList> derive(Key key, Make make);

  const Space& space_;
  std::optional<BoxTree> tree_;
  std::map<Key, std::shared_ptr<const BoxList>> derived_;
};

}  // namespace ferry::runtime
