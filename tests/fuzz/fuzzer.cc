// For libFuzzer; see `./dev fuzz`. FERRY_FUZZ names the target, and FERRY_CORPUS a folder that is
// to get its examples.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "tests/fuzz/target.h"

namespace ferry::fuzz {
namespace {

Target chosen() {
  const char* name = std::getenv("FERRY_FUZZ");
  for (const Target& target : targets()) {
    if (name != nullptr && std::string_view(name) == target.name) return target;
  }
  throw std::invalid_argument("FERRY_FUZZ names no target of this build");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* folder = std::getenv("FERRY_CORPUS");
  if (folder == nullptr) return 0;
  for (int number = 0; const Input& example : chosen().examples()) {
    std::ofstream(std::filesystem::path(folder) / ("example" + std::to_string(number++)))
        .write(reinterpret_cast<const char*>(example.data()), std::ssize(example));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Target kTarget = chosen();
  kTarget.run(std::as_bytes(std::span(data, size)));
  return 0;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace ferry::fuzz
