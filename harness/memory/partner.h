#pragma once

// The second process, which owns the memories `remote` and `remote-device`. Its application does
// nothing while transfers run. Between them it reads and writes its own memory on request, over a
// socket that is not Ferry's.

#include <memory>

#include "harness/memory/store.h"
#include "harness/support/child.h"

namespace ferry::harness {

/// Starts this program again, with the verb `serve`.
class Partner {
 public:
  explicit Partner(const Machine& machine);

  /// Has it allocate and export memory, and imports that. The store must not outlive the partner.
  std::unique_ptr<Store> allocate(Place place, std::int64_t size);

 private:
  const Machine& machine_;
  Child child_;
  std::int64_t stores_ = 0;
};

/// The other side: does what comes on standard input, until that closes.
void serve_partner(const Machine& machine);

}  // namespace ferry::harness
