#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/events/agenda.h"
#include "runtime/machine/machine.h"
#include "runtime/planner/plan.h"

namespace ferry::runtime {

/// Lends temporary bytes, up to a budget in each memory. A claim gets all that it needs or nothing,
/// in its turn, so claims cannot deadlock. Bytes are carved from slabs that are kept for reuse,
/// because freeing device or pinned memory stalls the device. Ordinary claims leave one slab of a
/// large budget to urgent ones, which would otherwise wait for bulk to give some back.
class ScratchPool {
  struct Slab;

 public:
  /// Runs as an action if it had to wait for its turn.
  class Claim : public Action {
   public:
    /// Once the claim is settled: why it got nothing, if so.
    const Status& status() const { return status_; }

   protected:
    virtual ~Claim() = default;

   private:
    friend class ScratchPool;

    std::span<const Scratch> needs_;
    std::span<std::byte*> slots_;
    detail::InlineVector<Slab*, 3> slabs_;
    bool urgent_ = false;
    Status status_;
  };

  /// Keeps at most `retained` unused bytes in each memory.
  ScratchPool(const Machine& machine, std::size_t budget, std::size_t retained)
      : machine_(machine),
        budget_(budget),
        retained_(retained),
        slabs_(machine.memories().size()),
        in_use_(machine.memories().size()) {}
  ~ScratchPool();

  /// Writes an address into the slot of each need, none of which is past the budget. Says whether
  /// the claim was settled at once.
  bool lend(Claim& claim, std::span<const Scratch> needs, std::span<std::byte*> slots,
            bool urgent) noexcept;
  /// Takes back whatever the claim holds. Needs an `Agenda`.
  void take_back(Claim& claim);

 private:
  struct Slab {
    Memory memory;
    std::byte* bytes = nullptr;
    std::size_t size = 0;
    std::size_t used = 0;
    /// Reaches or leaves 0 only under the lock.
    std::atomic<std::size_t> loans = 0;

    bool return_unless_last();
  };

  bool would_take_reserve(const Claim& claim) const;
  bool settle(Claim& claim);
  Slab* slab_with_room(Memory memory, std::size_t size);
  /// Frees unused slabs until at most `keep` unused bytes remain. Gives the size of all slabs left.
  std::size_t trim(Memory memory, std::size_t keep);
  /// Says whether that emptied a slab, as nothing else makes room.
  bool return_loans(Claim& claim);

  const Machine& machine_;
  std::size_t budget_;
  std::size_t retained_;
  std::mutex mutex_;
  std::vector<std::list<Slab>> slabs_;
  std::vector<std::size_t> in_use_;  ///< By memory, the size of the slabs that have loans.
  Chain<Action> waiting_;            ///< Claims.
};

}  // namespace ferry::runtime
