#include "harness/support/files.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "harness/support/input_error.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

[[noreturn]] void refuse(std::string_view verb, const std::string& path, int cause) {
  throw InputError("cannot {} '{}': {}", verb, path, std::generic_category().message(cause));
}

}  // namespace

std::string read_file(const std::string& path, std::int64_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> chunk{};
  while (file) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
    if (std::ssize(text) > most_bytes) {
      throw InputError("'{}' is larger than {}", path, size_text(most_bytes));
    }
  }
  if (!file.eof()) refuse("read", path, errno);
  return text;
}

void write_file(const std::string& path, std::string_view text) {
  if (!(std::ofstream(path, std::ios::binary) << text << std::flush)) refuse("write", path, errno);
}

void check_writable(const std::string& path) {
  std::error_code unknown;
  if (std::filesystem::is_directory(path, unknown)) refuse("write", path, EISDIR);
  if (access(path.c_str(), W_OK) == 0) return;
  const std::filesystem::path folder = std::filesystem::path(path).parent_path() / ".";
  if (errno != ENOENT || path.empty() || access(folder.c_str(), W_OK) != 0) {
    refuse("write", path, errno);
  }
}

}  // namespace ferry::harness
