#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "ferry/engine.h"
#include "harness/support/timing.h"
#include "harness/workload/links.h"

namespace ferry::harness {

/// Makes the view of the bytes that start `offset` into the allocation for `role`.
using ViewMaker = std::function<View(Role role, Layout layout, std::int64_t offset, Scalar scalar)>;

/// A case in the terms of the public API. Views and domains are built once, here.
class CaseRequests {
 public:
  CaseRequests(const Links& links, const ViewMaker& make_view,
               std::span<const std::byte> fill_value);

  /// Submits every request and waits for them all. Throws `Error` if one fails.
  Microseconds run(Engine& engine);

  std::int64_t count() const;
  /// The first request, if `count()` is not 0.
  const Transfer& first() const { return transfers_.front(); }

 private:
  Status run_chain(Engine& engine);

  const Case& spec_;
  std::vector<Transfer> transfers_;  ///< A chain takes them in turn.
  std::vector<Domain> pieces_;
  std::vector<Event> events_;
};

/// Submits `transfer` once for each of `domains`, then waits for them all and returns the first
/// failure. The events go in `events`, so that making room for them need not be timed.
Status submit_each(Engine& engine, Transfer& transfer, std::span<const Domain> domains,
                   std::vector<Event>& events);

}  // namespace ferry::harness
