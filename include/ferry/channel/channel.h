#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferry/channel/step.h"
#include "ferry/status.h"

namespace ferry {

/// The points of an indirect step that had a bad index.
struct BadPoints {
  std::int64_t count = 0;
  std::int64_t first = 0;  ///< The lowest number among them.
};

/// A step with its addresses. The scheduler keeps all of it alive until the channel returns it.
struct Task {
  const Step* step = nullptr;
  std::byte* const* bases = nullptr;
  /// For an in-order channel: this task must see the results of every task accepted before it
  /// with the same urgency, and must fail without running if one of those failed with a status.
  bool ordered = false;
  /// For `run_at_once`: the caller has nothing better to do, so a long task is welcome there too.
  bool insists = false;

  /// The channel's answer. Bad indices go in `bad`, and leave `status` alone.
  Status status{};
  BadPoints bad{};

  /// A walk can bring an operand back from outside its allocation, so this is not pointer addition.
  std::byte* address(const Operand& operand) const {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(bases[operand.slot]) +
                                        static_cast<std::uintptr_t>(operand.offset));
  }
};

/// What a step would cost, for choosing among channels and routes. Rough figures do.
struct Quote {
  double latency_microseconds = 0;  ///< Paid once, and overlaps with other steps.
  double busy_microseconds = 0;     ///< For how long the step holds its bottleneck.
  std::string_view method{};        ///< A literal that names the kernel or the call, for people.
  /// A step with more source bytes than this is cut into chunks, which are quoted afresh. A fill
  /// never is.
  std::int64_t most_bytes = INT64_MAX;
  /// Not 0 if no core is to spare beside the thread that drives the channel. That thread then packs
  /// and unpacks the step's staging itself, in chunks of this size.
  std::int64_t solo_bytes = 0;
};

struct ChannelInfo {
  std::string name{};
  std::string description{};
  /// If set, every host worker drives the channel, and its calls may run at the same time.
  /// Otherwise it has one worker of its own, and only `quote` and `commands` may overlap a call.
  bool concurrent = false;
  /// Whether it honours `Task::ordered`, and finishes tasks of one urgency in the order given.
  bool in_order = false;
  /// Whether `progress` may sleep in the system, as on a disk. Threads that wait for an event then
  /// leave the channel to its worker. If it is also `concurrent`, it has a few workers of its own.
  bool blocks = false;
  /// The device to place its worker near, as "0000:3b:00.0".
  std::string pci_address{};
};

/// What a call to `Channel::progress` found.
enum class Activity : std::uint8_t {
  idle,     ///< Nothing for this thread to do. Another thread may still be finishing a task.
  waiting,  ///< Work is under way elsewhere, and must be polled.
  worked,   ///< It did some, and there may be more.
  spare,    ///< It did some, and there is enough left for further threads.
};

/// Runs steps between certain memories. No call waits for a device, or throws unless it says so.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual const ChannelInfo& info() const = 0;
  /// The cost of a step, or nothing to decline it. Pure and thread-safe. It may throw.
  virtual std::optional<Quote> quote(const Step& step) const = 0;

  /// Runs a task to its end on the calling thread if that is quicker than queueing it, and says
  /// whether it did. Thread-safe on any channel. If it gives up after it may have written, it
  /// leaves in `Task::status` a success whose destination is unspecified.
  virtual bool run_at_once(Task& /*task*/) { return false; }
  /// How many more tasks it wants now. While this is 0 the scheduler collects the next batch.
  virtual std::size_t room(bool urgent) const = 0;
  /// Takes tasks that it has quoted for, and may start them. Urgent ones overtake the others. If it
  /// throws, as when memory runs out, it must have taken none of them: they all fail unrun.
  virtual void accept(std::span<Task* const> batch, bool urgent) = 0;
  /// Works for about 100 microseconds at most, and appends the tasks that are finished: their
  /// writes are visible to any later reader, and the channel will not touch their memory again.
  /// `finished` has capacity for all that the channel holds or, if that is concurrent, for 64.
  virtual Activity progress(std::vector<Task*>& finished) = 0;

  /// Launches, driver copies or host tasks so far, not counting `run_at_once`. Thread-safe.
  virtual std::uint64_t commands() const = 0;
};

}  // namespace ferry
