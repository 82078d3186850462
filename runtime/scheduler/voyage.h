#pragma once

#include <atomic>
#include <list>
#include <vector>

#include "runtime/scheduler/job.h"

namespace ferry::runtime {

/// Runs a plan of more than one step: borrows its scratch, keeps a few legs under way, and takes
/// each through its stages.
///
/// Whatever happens to it, on whichever thread, only leaves a mark and calls `poke`. One thread at
/// a time then acts on the marks, so there is no lock.
class Voyage {
 public:
  explicit Voyage(Job& job);
  void begin();

 private:
  /// The caller's addresses, the constants' and the scratch's.
  using Slots = detail::InlineVector<std::byte*, 6>;

  /// A loan of scratch that may have to be waited for.
  struct Loan final : ScratchPool::Claim {
    explicit Loan(Voyage& borrower) : voyage(borrower) {}
    void run() noexcept override;

    Voyage& voyage;
    std::atomic<bool> settled = false;
  };

  struct Passage final : Work::Owner {
    Passage(Voyage& whole, const Leg& its_leg);
    void on_work_done(Work& work) override;

    Voyage& voyage;
    const Leg& leg;
    Loan staging;
    Slots addresses;
    std::size_t next_stage = 0;
    std::vector<Work> works;
    std::atomic<std::size_t> unfinished = 0;
  };

  /// Only a thread that drives a channel may be given the long steps of a `solo` leg.
  void poke(bool by_driver = false);
  /// Says whether the voyage is over.
  bool advance();
  bool advance_or_fail();
  /// Says whether the passage is over.
  bool advance(Passage& passage);
  void collect(Passage& passage);
  void launch(Passage& passage, const Stage& stage);
  const Leg* next_leg();
  void borrow(ScratchPool& pool, Loan& loan, std::span<const Scratch> needs,
              std::span<std::byte*> addresses) const;
  bool stopped();
  Status outcome() const;

  Job& job_;
  const Plan& plan_;
  std::atomic<std::size_t> pokes_ = 0;
  Slots addresses_;
  Loan snapshots_{*this};
  std::list<Passage> passages_;
  /// Kept so that a short voyage is freed by the thread that drops its event. A worker would
  /// contend for the submitter's heap.
  std::list<Passage> last_over_;
  std::size_t legs_begun_ = 0;
  std::size_t stages_yet_to_read_ = 0;
  std::size_t steps_run_here_ = 0;
  bool may_run_solo_ = false;
  bool ran_something_ = false;
  std::optional<Leg> diagnosis_;
  BadPoints bad_;
  Status failure_;
};

}  // namespace ferry::runtime
