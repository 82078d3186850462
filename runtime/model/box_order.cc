// Sorts boxes in time that grows only with their number.

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>

#include "ferry/channel/step.h"
#include "ferry/limits.h"
#include "runtime/model/boxes.h"

namespace ferry::runtime {
namespace {

constexpr int kKeyBits = 64;
constexpr int kNumberBits = std::countr_zero(kMaxBoxes);
constexpr int kDigitBits = 11;
constexpr int kMostLeadingBits = 3 * kDigitBits;
/// Fewer boxes are sorted sooner by comparing them.
constexpr std::size_t kLeastForDigits = 256;

using Keys = std::vector<std::uint64_t>;

/// Reads a box as one number that rises in the order wanted: the corner from its last dimension,
/// then the complements of the extents. Each word takes only the bits that some box uses.
class BoxCode {
 public:
  explicit BoxCode(const PackedBoxes& boxes) : size_(2 * boxes.rank()) {
    std::array<std::uint64_t, 2 * kMaxAxes> used{};
    with_rank(boxes.rank(), [&](auto rank) {
      for (std::size_t box = 0; box < boxes.size(); ++box) {
        const auto words = boxes.words(box);
        for (std::size_t w = 0; w < 2 * rank; ++w) used[w] |= static_cast<std::uint64_t>(words[w]);
      }
    });
    const auto place = [&](std::size_t w, bool is_extent) {
      const auto width = static_cast<int>(std::bit_width(used[w]));
      const std::uint64_t mask = (std::uint64_t{1} << width) - 1;
      fields_[w] = {width != 0 ? bits_ : 0, mask, is_extent ? mask : 0};
      bits_ += width;
    };
    for (std::size_t w = size_; w-- > boxes.rank();) place(w, true);
    extent_bits_ = bits_;
    for (std::size_t w = 0; w < boxes.rank(); ++w) place(w, false);
  }

  int bits() const { return bits_; }
  /// How many of the highest bits are worth sorting digit by digit.
  int leading_bits() const { return std::min(bits_ - extent_bits_, kMostLeadingBits); }
  std::uint64_t leading(std::span<const std::int64_t> box) const {
    std::uint64_t number = 0;
    for (std::size_t w = 0; w < size_ / 2; ++w) {
      const auto word = static_cast<std::uint64_t>(box[w]);
      const int shift = fields_[w].shift - (bits_ - leading_bits());
      number |= shift >= 0 ? word << shift : word >> std::min(-shift, kKeyBits - 1);
    }
    return number;
  }

  /// These two only if `bits` fit a key.
  void pack(const std::int64_t* box, Keys& keys) const {
    with_rank(size_ / 2, [&](auto rank) {
      const Fields fields = fields_;  // No store to a key can change this copy.
      for (std::uint64_t& key : keys) {
        std::uint64_t packed = 0;
        for (std::size_t w = 0; w < 2 * rank; ++w) {
          packed |= (static_cast<std::uint64_t>(*box++) ^ fields[w].flip) << fields[w].shift;
        }
        key = packed;
      }
    });
  }
  void unpack(const Keys& keys, std::int64_t* box) const {
    with_rank(size_ / 2, [&](auto rank) {
      const Fields fields = fields_;
      for (const std::uint64_t key : keys) {
        for (std::size_t w = 0; w < 2 * rank; ++w) {
          const Field& field = fields[w];
          *box++ = static_cast<std::int64_t>((key >> field.shift & field.mask) ^ field.flip);
        }
      }
    });
  }

 private:
  struct Field {
    int shift;
    std::uint64_t mask;
    std::uint64_t flip;
  };
  using Fields = std::array<Field, 2 * kMaxAxes>;

  std::size_t size_;
  Fields fields_{};
  int bits_ = 0;
  int extent_bits_ = 0;
};

void sort_by_digits(Keys& keys, int lowest, int count) {
  Keys other(keys.size());
  for (int shift = lowest; shift < lowest + count; shift += kDigitBits) {
    std::array<std::uint32_t, std::size_t{1} << kDigitBits> next{};
    for (const std::uint64_t key : keys) ++next[(key >> shift) % next.size()];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint32_t{0});
    for (const std::uint64_t key : keys) other[next[(key >> shift) % next.size()]++] = key;
    keys.swap(other);
  }
}

/// Sorts by the highest `count` bits, which start at `lowest`, and their ties by `before`.
template <class Before>
void sort_keys(Keys& keys, int lowest, int count, Before before) {
  if (keys.size() < kLeastForDigits || count == 0)
    return std::sort(keys.begin(), keys.end(), before);
  sort_by_digits(keys, lowest, count);
  for (auto first = keys.begin(), next = first; first != keys.end(); first = next) {
    for (++next; next != keys.end() && (*next ^ *first) >> lowest == 0;) ++next;
    if (next - first > 1) std::sort(first, next, before);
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

  const BoxCode code(*this);
  const int leading = code.leading_bits();
  Keys keys(size_);
  // Most boxes fit in their keys. That saves a second list, whose fresh pages cost the most.
  if (code.bits() <= kKeyBits) {
    code.pack(words_.data(), keys);
    sort_keys(keys, code.bits() - leading, leading, std::less());
    code.unpack(keys, words_.data());
    return;
  }
  for (std::size_t box = 0; box < size_; ++box) {
    keys[box] = code.leading(words(box)) << kNumberBits | box;
  }
  sort_keys(keys, kNumberBits, leading, before);
  std::vector<std::int64_t> sorted(words_.size());
  auto out = sorted.begin();
  for (const std::uint64_t key : keys) {
    for (const std::int64_t word : words(key % kMaxBoxes)) *out++ = word;
  }
  words_ = std::move(sorted);
}

}  // namespace ferry::runtime
