#include "kernels/host/binning.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <numeric>

#include "kernels/host/mover.h"
#include "kernels/host/rows.h"
#include "kernels/host/sharing.h"

namespace ferry::host {
namespace {

constexpr std::int64_t kMostOwners = 32;
/// The points that one thread sorts at a time.
constexpr std::int64_t kStretch = 16 << 10;

/// One thread's stretch, sorted by owner. Its values follow it.
struct alignas(kLine) Bins {
  /// Where each owner's points start, and then the bad ones.
  std::array<std::int32_t, kMostOwners + 2> starts;
  alignas(kLine) std::array<std::byte*, kStretch> to;

  std::byte* values() { return reinterpret_cast<std::byte*>(this + 1); }
};

std::int64_t value_size(const Step& step) {
  return step.reduction ? step.reduction->from_size : std::get<Indirect>(step.shape).nest.element;
}

/// A lane has three sets of bins: the one that it fills, the one that others read meanwhile, and
/// one whose addresses it uses unsorted.
class BinnedWork final : public Work {
 public:
  using Memory = std::unique_ptr<std::byte[]>;

  static std::int64_t lane_bytes(std::int64_t size) {
    return 2 * bins_bytes(size) + std::int64_t{sizeof(Bins)};
  }

  BinnedWork(Task& task, Resources& resources, std::int64_t lanes, Memory memory)
      : task_(task),
        step_(std::get<Indirect>(task.step->shape)),
        resources_(resources),
        size_(value_size(*task.step)),
        lanes_(lanes),
        batches_(divide_up(step_.points.count, lanes * kStretch)),
        memory_(std::move(memory)),
        tally_(task) {}

  Phase phase() const override { return {lanes_}; }

  void run(std::int64_t lane, std::int64_t /*round*/) override {
    if (batch_ > 0) apply(lane);
    if (batch_ == batches_) return;
    switch (size_) {
      case 4: return sort<4>(lane);
      case 8: return sort<8>(lane);
      default: return sort<0>(lane);
    }
  }

  bool next_phase() override { return ++batch_ <= batches_; }

 private:
  static std::int64_t bins_bytes(std::int64_t size) {
    return std::int64_t{sizeof(Bins)} + kStretch * size;
  }

  Bins& bins(std::int64_t lane, std::int64_t set) const {
    return *reinterpret_cast<Bins*>(memory_.get() + until_line(memory_.get()) +
                                    lane * lane_bytes(size_) + set * bins_bytes(size_));
  }

  /// `Size` is that of a value, or 0 for any.
  template <std::int64_t Size>
  void sort(std::int64_t lane) {
    const std::int64_t size = Size != 0 ? Size : size_;
    const std::int64_t stretch = batch_ * lanes_ + lane;
    const Range range = Portion{stretch, stretch + 1, batches_ * lanes_}.of(step_.points.count);
    const std::span unsorted(bins(lane, 2).to.data(), range.end - range.begin);
    const RowWalker rows(step_.points, step_.nest, step_.gather, step_.scatter);
    Locator destination(step_.scatter, step_.nest.to, task_, {});
    rows.for_each_row(range, [&](const Row& row) {
      destination.locate(row.to, rows.to_step(), row.count, &unsorted[row.first - range.begin]);
    });

    const auto bin_of = [lanes = lanes_](const std::byte* to) {
      return to != nullptr ? lane_of_page(to, lanes) : lanes;
    };
    std::array<std::int32_t, kMostOwners + 2> next{};
    for (const std::byte* to : unsorted) ++next[bin_of(to) + 1];
    if (const std::int64_t bad = next[lanes_ + 1]; bad != 0) {
      tally_.add({bad, range.begin + (std::ranges::find(unsorted, nullptr) - unsorted.begin())});
    }
    std::partial_sum(next.begin(), next.end(), next.begin());

    Bins& sorted = bins(lane, batch_ % 2);
    sorted.starts = next;
    const std::byte* const source = task_.address(step_.nest.from);
    rows.for_each_row(range, [&, stride = rows.from_step().data](const Row& row) {
      const std::byte* from = displaced(source, row.from.data);
      for (std::byte* const to : unsorted.subspan(row.first - range.begin, row.count)) {
        const std::int32_t at = next[bin_of(to)]++;
        sorted.to[at] = to;
        std::memcpy(sorted.values() + at * size, from, size);
        from = displaced(from, stride);
      }
    });
  }

  void apply(std::int64_t owner) const {
    Mover mover(*task_.step, resources_.locks);
    std::array<std::byte*, 2048> from;
    for (std::int64_t lane = 0; lane < lanes_; ++lane) {
      Bins& sorted = bins(lane, (batch_ - 1) % 2);
      for (std::int64_t at = sorted.starts[owner], end = sorted.starts[owner + 1]; at < end;) {
        const std::int64_t count = std::min(std::ssize(from), end - at);
        std::byte* const values = sorted.values() + at * size_;
        for (std::int64_t i = 0; i < count; ++i) from[i] = values + i * size_;
        mover.move(Singles{.to = &sorted.to[at],
                           .from = from.data(),
                           .count = count,
                           .element = step_.nest.element,
                           .random_to = true});
        at += count;
      }
    }
  }

  Task& task_;
  const Indirect& step_;
  Resources& resources_;
  std::int64_t size_;
  std::int64_t lanes_;
  std::int64_t batches_;
  std::int64_t batch_ = 0;
  Memory memory_;
  BadTally tally_;
};

}  // namespace

bool can_bin(const Step& step) {
  const auto* const indirect = std::get_if<Indirect>(&step.shape);
  return indirect != nullptr && !indirect->gather && indirect->scatter &&
         !indirect->scatter->ranges && indirect->nest.axes.empty() && indirect->nest.element != 0 &&
         value_size(step) <= kLine / 2;
}

std::unique_ptr<Work> divide_into_bins(Task& task, Resources& resources, std::int64_t threads) {
  if (!can_bin(*task.step)) return nullptr;
  const std::int64_t points = std::get<Indirect>(task.step->shape).points.count;
  const std::int64_t lanes =
      std::min({threads, kMostOwners, points / kSharing.least_binned_points});
  if (lanes < kSharing.least_binning_threads) return nullptr;
  const std::int64_t bytes = lanes * BinnedWork::lane_bytes(value_size(*task.step)) + kLine;
  BinnedWork::Memory memory(new (std::nothrow) std::byte[bytes]);
  if (!memory) return nullptr;
  return std::make_unique<BinnedWork>(task, resources, lanes, std::move(memory));
}

}  // namespace ferry::host
