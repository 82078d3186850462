#include "tests/channels/file/scratch_file.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>

#include "ferry/file.h"

namespace ferry::test {
namespace {

std::fstream opened_at(const std::filesystem::path& path, std::int64_t offset) {
  std::fstream stream;
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  stream.open(path, std::ios::in | std::ios::out | std::ios::binary);
  stream.seekg(offset);
  return stream;
}

}  // namespace

ScratchFile::ScratchFile() {
  std::string name = std::filesystem::temp_directory_path() / "ferry-test-XXXXXX";
  if (close(mkstemp(name.data())) != 0) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

void ScratchFile::write(std::span<const std::byte> bytes, std::int64_t offset) const {
  opened_at(path_, offset).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

void ScratchFile::read(std::span<std::byte> bytes, std::int64_t offset) const {
  opened_at(path_, offset).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
}

std::vector<std::uint8_t> ScratchFile::contents() const {
  std::vector<std::uint8_t> bytes(std::filesystem::file_size(path_));
  read(std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

conformance::Place file_place(Engine& engine) {
  return {"file", [&engine](std::size_t size, conformance::Random& /*random*/) {
            const auto file = std::make_shared<const ScratchFile>();
            return conformance::Allocation{
                .buffer = create_file(engine, file->path(), size, Space::sparse),
                .write = [file](std::span<const std::byte> bytes) { file->write(bytes); },
                .read = [file](std::span<std::byte> bytes) { file->read(bytes); }};
          }};
}

}  // namespace ferry::test
