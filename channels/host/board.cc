#include "channels/host/board.h"

#include <algorithm>
#include <bit>

#include "kernels/host/sharing.h"

namespace ferry::host {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr auto kAcquire = std::memory_order_acquire;
constexpr auto kRelease = std::memory_order_release;

/// What a counter holds of the job with this ticket.
std::uint64_t since(std::uint64_t ticket, std::uint64_t counter) {
  return std::max(counter, ticket) - ticket;
}

}  // namespace

std::uint32_t Board::Offer::first_lane(std::uint32_t part) const {
  const std::uint32_t parts = team.size;
  return lanes == parts ? part : part * (lanes / parts) + std::min(part, lanes % parts);
}

std::uint32_t Board::Offer::shares(std::uint32_t part) const {
  const std::uint32_t parts = team.size;
  return lanes == parts ? rounds : lanes / parts + (part < lanes % parts ? 1 : 0);
}

Board::Board(std::size_t places)
    : places_(places),
      slots_(std::make_unique<Slot[]>(kSlots)),
      tallies_(std::make_unique<Tally[]>(kSlots * places)) {}

Board::Slot* Board::reserve(bool urgent) {
  std::uint32_t used = used_.load(kRelaxed);
  std::size_t number = 0;
  do {
    number = std::countr_one(used);
    if (number >= (urgent ? kSlots : kSlots - kUrgentSlots)) return nullptr;
  } while (!used_.compare_exchange_weak(used, used | 1U << number));
  for (std::size_t reach = reach_.load(); reach <= number;) {
    if (reach_.compare_exchange_weak(reach, number + 1)) break;
  }
  return &slots_[number];
}

void Board::release(Slot& slot) { used_.fetch_and(~(1U << (&slot - slots_.get()))); }

Board::Offer Board::open(Slot& slot, Job& job, std::size_t place) {
  const auto [lanes, rounds] = job.work->phase();
  const Offer offer{.slot = &slot,
                    .job = &job,
                    .ticket = next_ticket_.fetch_add(lanes * rounds, kRelaxed),
                    .lanes = static_cast<std::uint32_t>(lanes),
                    .rounds = static_cast<std::uint32_t>(rounds),
                    .team = Team::from(place, std::min<std::size_t>(lanes, places_), places_),
                    .held_until = Clock::now() + std::chrono::nanoseconds(kSharing.part_hold_ns)};
  const std::array<const void*, 3> to_prefetch{job.work.get(), job.task, job.task->bases};
  const std::uint64_t rank = job.urgent ? offer.ticket : offer.ticket | kOrdinary;
  slot.closable.store(offer.ticket, kRelaxed);

  // In one burst, since pollers take the line back as soon as they can.
  slot.job.store(&job, kRelease);
  for (std::size_t i = 0; i < to_prefetch.size(); ++i) {
    slot.to_prefetch[i].store(to_prefetch[i], kRelaxed);
  }
  slot.held_until.store(offer.held_until, kRelease);
  slot.lanes.store(offer.lanes, kRelease);
  slot.rounds.store(offer.rounds, kRelease);
  slot.team.store(offer.team, kRelease);
  slot.rank.store(rank, kRelease);
  return offer;
}

std::optional<Board::Offer> Board::read(Slot& slot, std::uint64_t rank) {
  const Offer offer{.slot = &slot,
                    .job = slot.job.load(kAcquire),
                    .ticket = rank & ~kOrdinary,
                    .lanes = slot.lanes.load(kAcquire),
                    .rounds = slot.rounds.load(kAcquire),
                    .team = slot.team.load(kAcquire),
                    .held_until = slot.held_until.load(kAcquire)};
  return slot.rank.load(kAcquire) == rank ? std::optional(offer) : std::nullopt;
}

std::span<Board::Slot> Board::slots_in_reach() const { return {slots_.get(), reach_.load()}; }

Board::Tally& Board::tally(const Offer& offer, std::uint32_t part) const {
  return tallies_[(offer.slot - slots_.get()) * places_ + offer.team.place_of(part)];
}

bool Board::has_offers(const Slot* except) const {
  return std::ranges::any_of(slots_in_reach(), [&](const Slot& slot) {
    return &slot != except && slot.rank.load() != kNoRank;
  });
}

std::int64_t Board::untaken(bool urgent, std::int64_t enough) const {
  std::int64_t total = 0;
  for (Slot& slot : slots_in_reach()) {
    const std::uint64_t rank = slot.rank.load();
    if (rank == kNoRank || (rank < kOrdinary) != urgent) continue;
    const std::optional<Offer> offer = read(slot, rank);
    for (std::uint32_t part = 0; offer && part < offer->team.size && total < enough; ++part) {
      const std::uint64_t shares = offer->shares(part);
      const std::uint64_t taken = since(offer->ticket, tally(*offer, part).taken.load(kRelaxed));
      if (taken < shares) total += offer->rounds > 1 ? 1 : shares - taken;
    }
  }
  return total;
}

Board::Claim Board::claim(std::size_t place, bool only_urgent) {
  bool worth_waiting = false;
  for (std::uint64_t tried = 0;;) {
    Slot* next = nullptr;
    std::uint64_t lowest = only_urgent ? kOrdinary : kNoRank;
    for (Slot& slot : slots_in_reach()) {
      const std::uint64_t rank = slot.rank.load();
      if (rank <= tried || rank >= lowest) continue;
      next = &slot;
      lowest = rank;
    }
    if (next == nullptr) return {{}, worth_waiting};
    tried = lowest;
    const std::optional<Offer> offer = read(*next, lowest);
    if (!offer) continue;
    const Claim found = claim(*offer, place);
    if (found.share) return found;
    worth_waiting |= found.worth_waiting;
  }
}

Board::Claim Board::claim(const Offer& offer, std::size_t place) {
  const std::uint32_t own = offer.team.part_of(place);
  if (own < offer.team.size) {
    if (std::optional<Share> share = take(offer, own)) return {share};
  }
  const Clock::time_point now = Clock::now();
  if (now < offer.held_until) return {{}, true};

  bool all_taken = true;
  bool worth_waiting = false;
  // Each place looks at its neighbours first, so that helpers spread out.
  for (std::uint32_t k = 0, part = own % offer.team.size; k < offer.team.size; ++k) {
    part = part + 1 == offer.team.size ? 0 : part + 1;
    const Tally& counts = tally(offer, part);
    const std::uint64_t taken = since(offer.ticket, counts.taken.load());
    if (taken >= offer.shares(part)) continue;
    all_taken = false;
    if (offer.rounds > 1 && taken > 0 && since(offer.ticket, counts.done.load()) == taken &&
        counts.keeper.load(kRelaxed) != place && now < counts.kept_until.load(kRelaxed)) {
      worth_waiting = true;
    } else if (std::optional<Share> share = take(offer, part)) {
      return {share};
    }
  }
  if (all_taken) withdraw(offer);
  return {{}, worth_waiting};
}

std::optional<Board::Share> Board::take(const Offer& offer, std::uint32_t part) {
  Tally& counts = tally(offer, part);
  const std::uint32_t shares = offer.shares(part);
  std::uint64_t counter = counts.taken.load();
  std::uint64_t taken = 0;
  do {
    taken = since(offer.ticket, counter);
    if (taken >= shares) return {};
    if (offer.rounds > 1 && since(offer.ticket, counts.done.load()) != taken) return {};
    __builtin_prefetch(offer.job);
    for (const std::atomic<const void*>& address : offer.slot->to_prefetch) {
      prefetch(static_cast<const std::byte*>(address.load(kRelaxed)), kLine);
    }
  } while (!counts.taken.compare_exchange_weak(counter, offer.ticket + taken + 1));

  Share share{offer, part, offer.first_lane(part), 0, taken + 1 == shares};
  (offer.rounds > 1 ? share.round : share.lane) += static_cast<std::int64_t>(taken);
  return share;
}

void Board::note_done(const Share& share, std::size_t place) {
  const Offer& offer = share.offer;
  Tally& counts = tally(offer, share.part);
  if (offer.rounds > 1) {
    counts.keeper.store(place, kRelaxed);
    counts.kept_until.store(Clock::now() + std::chrono::nanoseconds(kSharing.lane_hold_ns),
                            kRelaxed);
  }
  std::uint64_t counter = counts.done.load(kRelaxed);
  while (!counts.done.compare_exchange_weak(counter, std::max(counter, offer.ticket) + 1)) {
  }
}

bool Board::is_done(const Offer& offer) const {
  // All at once, so that the lines' journeys overlap.
  bool done = true;
  for (std::uint32_t part = 0; part < offer.team.size; ++part) {
    done &= tally(offer, part).done.load() >= offer.ticket + offer.shares(part);
  }
  return done;
}

bool Board::has_spare(const Share& share) {
  const Offer& offer = share.offer;
  if ((offer.slot->rank.load() & ~kOrdinary) != offer.ticket) return false;
  bool all_taken = true;
  for (std::uint32_t k = 0, part = share.part; k < offer.team.size; ++k) {
    const Tally& counts = tally(offer, part);
    const std::uint64_t taken = since(offer.ticket, counts.taken.load());
    if (taken < offer.shares(part)) {
      if (offer.rounds == 1 || (k > 0 && since(offer.ticket, counts.done.load()) == taken)) {
        return true;
      }
      all_taken = false;
    }
    part = part + 1 == offer.team.size ? 0 : part + 1;
  }
  if (all_taken) withdraw(offer);
  return false;
}

void Board::watch(const Offer& offer) { offer.slot->closable.store(0, kRelaxed); }

void Board::stop_watching(const Offer& offer) { offer.slot->closable.store(offer.ticket); }

bool Board::close(const Offer& offer) {
  std::uint64_t ticket = offer.ticket;
  std::atomic<std::uint64_t>& closable = offer.slot->closable;
  if (closable.load() != ticket || !is_done(offer) ||
      !closable.compare_exchange_strong(ticket, 0)) {
    return false;
  }
  withdraw(offer);
  return true;
}

void Board::withdraw(const Offer& offer) {
  std::atomic<std::uint64_t>& rank = offer.slot->rank;
  std::uint64_t shown = rank.load();
  if ((shown & ~kOrdinary) == offer.ticket) rank.compare_exchange_strong(shown, kNoRank);
}

}  // namespace ferry::host
