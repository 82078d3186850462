#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "channels/host/job.h"

namespace ferry::host {

/// The jobs under way, and who runs which of their shares. Thread-safe, and free of locks.
///
/// A job is announced in one cache line, which idle threads poll. Its lanes are cut into a *part*
/// for each of some places, and each part is counted off in a line of its own. So no core queues up
/// behind another to start or to finish, and a repeated transfer finds its data in the same caches.
/// Others take from a part only once its owner has had time to.
///
/// A thread may still look at a slot after its job has ended. So a job's counts start at its
/// *ticket*, which is past all earlier counts: to a latecomer, all is taken and done.
class Board {
 public:
  struct Slot;

  /// One phase of a job, as it was announced.
  struct Offer {
    Slot* slot = nullptr;
    Job* job = nullptr;
    std::uint64_t ticket = 0;
    std::uint32_t lanes = 0;
    std::uint32_t rounds = 0;
    Team team{};
    /// Until then, parts are left to their owners.
    Clock::time_point held_until{};

    std::uint32_t first_lane(std::uint32_t part) const;
    std::uint32_t shares(std::uint32_t part) const;
  };

  /// One round of one lane.
  struct Share {
    Offer offer;
    std::uint32_t part = 0;
    std::int64_t lane = 0;
    std::int64_t round = 0;
    bool ends_part = false;
  };

  /// What a look at the board found.
  struct Claim {
    std::optional<Share> share;
    /// Whether shares are being kept for other places, and may yet fall to this one.
    bool worth_waiting = false;
  };

  explicit Board(std::size_t places);

  /// Null if all are in use. The last few are only for urgent jobs.
  Slot* reserve(bool urgent);
  void release(Slot& slot);
  /// Announces the job's current phase, for `place` and the places that follow it.
  Offer open(Slot& slot, Job& job, std::size_t place);

  /// Whether no slot is in use.
  bool is_clear() const { return used_.load(std::memory_order_relaxed) == 0; }
  /// Whether a job, other than that in `except`, may have shares that nobody has taken.
  bool has_offers(const Slot* except = nullptr) const;
  /// The shares that nobody has taken, counted up to about `enough`.
  std::int64_t untaken(bool urgent, std::int64_t enough) const;

  /// A share of an urgent job, or else of the oldest.
  Claim claim(std::size_t place, bool only_urgent);
  /// A share of one job: from the place's own part, or else from another.
  Claim claim(const Offer& offer, std::size_t place);
  /// After this, the job may end at any time, unless the caller watches it.
  void note_done(const Share& share, std::size_t place);

  bool is_done(const Offer& offer) const;
  /// Whether a further thread could start on a share now, besides the next round of `share`.
  bool has_spare(const Share& share);
  /// Keeps others from closing the phase. The caller must hold a share that is not done.
  static void watch(const Offer& offer);
  static void stop_watching(const Offer& offer);
  /// True for just one caller, once every share is done.
  bool close(const Offer& offer);

 private:
  static constexpr std::size_t kSlots = 32;
  static constexpr std::size_t kUrgentSlots = 4;
  static constexpr std::uint64_t kOrdinary = std::uint64_t{1} << 63;
  static constexpr std::uint64_t kNoRank = UINT64_MAX;

  struct alignas(kApart) Tally {
    std::atomic<std::uint64_t> taken{0};
    std::atomic<std::uint64_t> done{0};
    /// Between two rounds, a lane is kept for a while for the place that ran it last.
    std::atomic<std::size_t> keeper{0};
    std::atomic<Clock::time_point> kept_until{};
  };

 public:
  /// The fields after `rank` are written only while that is `kNoRank`.
  struct alignas(kApart) Slot {
    /// The ticket, with `kOrdinary` unless the job is urgent, while shares may be left to take.
    std::atomic<std::uint64_t> rank{kNoRank};
    std::atomic<Job*> job{nullptr};
    /// The job's work, task and addresses: they come much sooner together than one after another.
    std::array<std::atomic<const void*>, 3> to_prefetch{};
    std::atomic<Clock::time_point> held_until{};
    std::atomic<std::uint32_t> lanes{0};
    std::atomic<std::uint32_t> rounds{0};
    std::atomic<Team> team{};

    /// The ticket, while any thread may close the phase.
    alignas(kApart) std::atomic<std::uint64_t> closable{0};
  };

 private:
  static std::optional<Offer> read(Slot& slot, std::uint64_t rank);
  /// Stops showing a phase whose shares are all taken.
  static void withdraw(const Offer& offer);
  Tally& tally(const Offer& offer, std::uint32_t part) const;
  std::optional<Share> take(const Offer& offer, std::uint32_t part);
  std::span<Slot> slots_in_reach() const;

  std::uint32_t places_;
  std::unique_ptr<Slot[]> slots_;
  std::unique_ptr<Tally[]> tallies_;  ///< By slot, then by place.
  /// Slots past these have never been used.
  std::atomic<std::size_t> reach_{0};

  alignas(kApart) std::atomic<std::uint32_t> used_{0};
  std::atomic<std::uint64_t> next_ticket_{1};
};

}  // namespace ferry::host
