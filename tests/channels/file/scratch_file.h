#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "tests/conformance/place.h"

namespace ferry::test {

/// An empty file that is removed again, and a way to its bytes that does not go through Ferry.
class ScratchFile {
 public:
  ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::filesystem::path& path() const { return path_; }
  void write(std::span<const std::byte> bytes, std::int64_t offset = 0) const;
  void read(std::span<std::byte> bytes, std::int64_t offset = 0) const;
  std::vector<std::uint8_t> contents() const;

 private:
  std::filesystem::path path_;
};

/// A file for each array.
conformance::Place file_place(Engine& engine);

}  // namespace ferry::test
