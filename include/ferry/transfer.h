#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "ferry/domain.h"
#include "ferry/event.h"
#include "ferry/reduction.h"
#include "ferry/side.h"

namespace ferry {

/// What an index outside its target does. Nothing is touched out of bounds in any case.
enum class BadIndex : std::uint8_t {
  fail,  ///< The transfer fails, with the number of bad indices and the position of the first.
  skip,  ///< That point is not moved.
  zero,  ///< A gather reads zeros there; a scatter drops the point.
};

/// A range along dimension 0 of a transfer, known only once its preconditions are done. Each view
/// holds one 32- or 64-bit integer, in any memory. An offset that is left out is 0.
struct LateRange {
  View count{};
  View from_offset{};  ///< From the lower corner of the source, or of its index array.
  View to_offset{};
};

/// What became of one transfer. Read it once the event has completed. A moment that the transfer
/// never reached is left at zero.
struct Profile {
  using Time = std::chrono::steady_clock::time_point;

  Time submitted{};
  Time ready{};    ///< Its preconditions had succeeded.
  Time started{};  ///< A channel took its first step.
  Time done{};
  std::int64_t bytes = 0;
  std::string route{};  ///< The memories that its data passed through: "host > pinned > device0".
};

/// Someone to tell that a transfer has arrived, such as another engine's counter.
class Arrival {
 public:
  virtual ~Arrival() = default;
  /// Passes on the outcome of `transfer`, good or bad, once there is one. The event completes when
  /// that is done, and fails only if it cannot be.
  virtual Event announce(const Event& transfer) const = 0;
};

/// Describes a copy, a fill or a reduction. Name its members: `{.from = a, .to = b}`. It may be
/// destroyed as soon as the call that takes it returns.
struct Transfer {
  /// Stops `{a, b}` from compiling, so that source and destination cannot be swapped unseen.
  struct NameTheMembers {
    NameTheMembers() noexcept {}  // NOLINT(modernize-use-equals-default): must not be an aggregate
  } name_the_members{};

  /// The sides have the same number of fields, of the same sizes, which are paired in order.
  Side from{};
  Side to{};
  /// By default the sides have equal extents, and are matched corner to corner. A domain instead
  /// names coordinates that both sides hold; `View::starting_at` shifts one against the other.
  /// With indices it covers the index array's dimensions only, and rows move whole.
  Domain domain{};
  /// Combines source into destination instead of storing it. A field may hold several values.
  Reduction with{};
  /// The transfer starts once these have succeeded. If one fails, it fails without running.
  Events after{};

  BadIndex on_bad_index = BadIndex::fail;
  /// A promise that no two scatter indices are equal. Without it, the last in the domain wins.
  bool unique = false;
  /// A promise that nothing else touches the destination of a reduction while it runs.
  bool exclusive = false;
  /// A promise that the bytes written are none of the bytes read, indices included.
  bool disjoint = false;
  /// Among ready transfers, higher goes first. Above 0, it also overtakes those under way.
  int priority = 0;
  /// Moves only this range. The sides' extents are the capacity, and need not be equal; a range
  /// past either fails the transfer with no byte moved. Not with a `domain`.
  std::shared_ptr<const LateRange> late{};
  /// If set, it is filled in. Such a transfer always waits for its preconditions on the host.
  std::shared_ptr<Profile> profile{};
  /// If set, it is told once the data is visible, or that the transfer failed, and the transfer's
  /// event waits for that. `from` and `to` may then both be left out.
  std::shared_ptr<const Arrival> arrival{};
  /// What a trace calls it.
  std::string_view name{};
};

/// For `Transfer::late`.
inline std::shared_ptr<const LateRange> late(LateRange range) {
  return std::make_shared<const LateRange>(std::move(range));
}

}  // namespace ferry
