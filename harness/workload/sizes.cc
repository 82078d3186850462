#include "harness/workload/sizes.h"

#include <fmt/ranges.h>

#include <vector>

#include "harness/support/input_error.h"

namespace ferry::harness {
namespace {

constexpr int kLeastPower = 4;
constexpr int kMostPower = 40;
/// What each row and plane of the source has beyond the part that is copied.
constexpr std::int64_t kRowPadding = 64;
constexpr std::int64_t kPlanePadding = 1;

constexpr std::string_view kRoutes =
    R"(["host>host", "pinned>device", "device>pinned", "pageable>device", "device>pageable", )"
    R"("device>device", "device>device1", "device>device1-no-peer"])";

std::string short_size(int power) {
  return fmt::format("{}{}", 1 << (power % 10),
                     std::array{"B", "KiB", "MiB", "GiB", "TiB"}[power / 10]);
}

/// A square or a cube of 4-byte elements, as near as powers of two allow.
std::string entry(int rank, int power) {
  std::vector<std::int64_t> extents(rank, 1);
  for (int bit = 0; bit < power - 2; ++bit) extents[bit % rank] *= 2;
  std::vector<std::int64_t> source = extents;
  if (rank > 1) source[0] += kRowPadding / 4;
  if (rank > 2) source[1] += kPlanePadding;
  return fmt::format(R"(  {{"name": "{0}_{1}", "group": "{0}", "fields": [4], "extents": {2}, )"
                     R"("src": {{"extents": {3}}}, "routes": {4}}})",
                     kSizeGroups[rank - 1], short_size(power), extents, source, kRoutes);
}

}  // namespace

std::string size_sweep(std::int64_t least_bytes, std::int64_t most_bytes) {
  std::vector<std::string> entries;
  for (int rank = 1; rank <= std::ssize(kSizeGroups); ++rank) {
    for (int power = kLeastPower; power <= kMostPower; power += 2) {
      const std::int64_t bytes = std::int64_t{1} << power;
      if (bytes >= least_bytes && bytes <= most_bytes) entries.push_back(entry(rank, power));
    }
  }
  if (entries.empty()) throw InputError("--sizes: no power of 4 lies within the sizes given");
  return fmt::format("[\n{}\n]\n", fmt::join(entries, ",\n"));
}

}  // namespace ferry::harness
