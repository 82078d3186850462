#pragma once

#include "harness/memory/store.h"
#include "harness/support/system.h"

namespace ferry::harness {

/// A preallocated file in the setup's directory. It loses its name at once, so nothing is left
/// behind. `read` and `write` are plain system calls on a descriptor of their own.
class FileStore final : public Store {
 public:
  FileStore(const Machine& machine, std::int64_t size);

  void read(std::int64_t offset, std::span<std::byte> bytes) override;
  void write(std::int64_t offset, std::span<const std::byte> bytes) override;
  void flush() const;
  /// Puts the page cache into the state in which the setup starts each timed run.
  void settle() const;

 private:
  const Setup& setup_;
  Descriptor file_;
};

}  // namespace ferry::harness
