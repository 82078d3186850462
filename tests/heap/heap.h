// A program that links heap.cc counts what every thread and library takes through `operator new`,
// and can make it fail.

#pragma once

#include <cstdint>

namespace ferry::test {

struct HeapUse {
  std::int64_t allocations = 0;  ///< So far, including those that were given back.
  std::int64_t blocks = 0;       ///< In use now.
  std::int64_t bytes = 0;
  std::int64_t peak_bytes = 0;  ///< Since `reset_heap_peak`.
};

HeapUse heap_use();
void reset_heap_peak();

/// While it lives, some allocations fail. Only one may live at a time.
class Shortage {
 public:
  enum class Kind : bool { once, for_good };

  /// Lets `granted` allocations through, and refuses the next one, or all that follow. One for
  /// which `spared` says yes is neither counted nor refused.
  Shortage(std::int64_t granted, Kind kind, bool (*spared)() = nullptr);
  ~Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;

  /// Whether any has been refused.
  bool struck() const;
};

/// While it lives, an allocation fails if it would take the heap more than `bytes` above its
/// present size.
class HeapCap {
 public:
  explicit HeapCap(std::int64_t bytes);
  ~HeapCap();
  HeapCap(const HeapCap&) = delete;
  HeapCap& operator=(const HeapCap&) = delete;
};

}  // namespace ferry::test
