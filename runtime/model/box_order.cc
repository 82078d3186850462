// Sorts boxes in time that grows only with their number.

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "ferry/limits.h"
#include "runtime/model/boxes.h"

namespace ferry::runtime {
namespace {

/// A key holds the leading bits of a box's corner, above its number.
constexpr int kNumberBits = std::countr_zero(kMaxBoxes);
constexpr int kDigitBits = 11;
constexpr int kMostCornerBits = 3 * kDigitBits;
/// Fewer boxes are sorted sooner by comparing them.
constexpr std::size_t kLeastForDigits = 256;

/// Adds the corners to the keys, and gives the bits that they take.
int add_corners(const PackedBoxes& boxes, std::span<std::uint64_t> keys) {
  std::vector<std::uint64_t> used(boxes.rank());
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    for (std::size_t d = 0; d < boxes.rank(); ++d)
      used[d] |= static_cast<std::uint64_t>(boxes.words(box)[d]);
  }
  int total = 0;
  std::vector<int> width(boxes.rank());
  for (std::size_t d = 0; d < boxes.rank(); ++d)
    total += width[d] = static_cast<int>(std::bit_width(used[d]));
  total = std::min(total, kMostCornerBits);
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    std::uint64_t corner = 0;
    int left = total;
    for (std::size_t d = boxes.rank(); d-- > 0 && left > 0;) {
      const int taken = std::min(width[d], left);
      corner =
          corner << taken | static_cast<std::uint64_t>(boxes.words(box)[d]) >> (width[d] - taken);
      left -= taken;
    }
    keys[box] |= corner << kNumberBits;
  }
  return total;
}

void sort_by_digits(std::vector<std::uint64_t>& keys, int bits) {
  std::vector<std::uint64_t> other(keys.size());
  for (int shift = kNumberBits; shift < kNumberBits + bits; shift += kDigitBits) {
    std::array<std::uint32_t, std::size_t{1} << kDigitBits> next{};
    for (const std::uint64_t key : keys) ++next[(key >> shift) % next.size()];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint32_t{0});
    for (const std::uint64_t key : keys) other[next[(key >> shift) % next.size()]++] = key;
    keys.swap(other);
  }
}

}  // namespace

void PackedBoxes::sort() {
  // Ties put the larger box first, so that it absorbs the others.
  const auto before = [this](std::uint64_t a, std::uint64_t b) {
    const auto x = words(a % kMaxBoxes);
    const auto y = words(b % kMaxBoxes);
    for (std::size_t d = rank_; d-- > 0;) {
      if (x[d] != y[d]) return x[d] < y[d];
    }
    return std::ranges::lexicographical_compare(y, x);
  };
  std::size_t in_order = 1;
  while (in_order < size_ && !before(in_order, in_order - 1)) ++in_order;
  if (in_order >= size_) return;

  std::vector<std::uint64_t> keys(size_);
  std::iota(keys.begin(), keys.end(), 0);
  if (size_ >= kLeastForDigits) sort_by_digits(keys, add_corners(*this, keys));
  for (auto first = keys.begin(), next = first; first != keys.end(); first = next) {
    next = std::find_if(first, keys.end(),
                        [&](std::uint64_t key) { return (key ^ *first) >= kMaxBoxes; });
    if (next - first > 1) std::sort(first, next, before);
  }
  std::vector<std::int64_t> sorted(words_.size());
  auto out = sorted.begin();
  for (const std::uint64_t key : keys) {
    for (const std::int64_t word : words(key % kMaxBoxes)) *out++ = word;
  }
  words_ = std::move(sorted);
}

}  // namespace ferry::runtime
