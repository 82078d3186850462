// Workload files, as far as the shapes that their cases stand for.

#include <fstream>

#include "harness/support/input_error.h"
#include "harness/workload/geometry.h"
#include "harness/workload/parse.h"
#include "tests/fuzz/target.h"

namespace ferry::fuzz {
namespace {

/// Larger cases take long to cut into pieces.
constexpr std::int64_t kMostPointsShaped = 1 << 18;

bool run(std::span<const std::byte> input) {
  try {
    const std::string_view text(reinterpret_cast<const char*>(input.data()), input.size());
    for (const harness::Case& spec : harness::parse_workload(text)) {
      const std::int64_t points = harness::product(spec.extents);
      if (points > kMostPointsShaped) continue;
      insist(harness::Geometry(spec).points <= points, "pieces lie within the extents");
    }
    return true;
  } catch (const harness::InputError& error) {
    insist(*error.what() != 0, "a refusal has a message");
    return false;
  }
}

/// A file for each case of the built-in workload, which has one on each line.
std::vector<Input> examples() {
  std::vector<Input> all;
  std::ifstream file(FERRY_QUICK_WORKLOAD);
  for (std::string line; std::getline(file, line);) {
    if (line.find("\"name\"") == std::string::npos) continue;
    const std::string text = '[' + line.substr(0, line.rfind('}') + 1) + ']';
    const auto bytes = std::as_bytes(std::span(text));
    all.emplace_back(bytes.begin(), bytes.end());
  }
  insist(!all.empty(), "the built-in workload has cases");
  return all;
}

}  // namespace

Target workloads() { return {"workloads", run, examples}; }

}  // namespace ferry::fuzz
