#include "kernels/host/histogram.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <new>
#include <optional>

#include "kernels/host/binning.h"
#include "kernels/host/effort.h"
#include "kernels/host/indirect.h"
#include "kernels/host/mover.h"
#include "kernels/host/sharing.h"

namespace ferry::host {
namespace {

/// The first value from `at` on, before `end`, whose equality with `value` is not `equal`.
template <class Word>
std::int64_t skip_words(const std::byte* values, std::int64_t at, std::int64_t end,
                        const std::byte* value, bool equal) {
  const auto word = detail::load<Word>(value);
  while (at < end && (detail::load<Word>(values + at * sizeof(Word)) == word) == equal) ++at;
  return at;
}

class HistogramWork final : public Work {
 public:
  using Copies = std::unique_ptr<std::byte[]>;

  /// `bins` is the array, as offsets from the patch's corner. Copies lie `pitch` apart.
  HistogramWork(Task& task, Resources& resources, std::int64_t threads, Range bins,
                std::int64_t lanes, std::int64_t pitch, Copies copies)
      : task_(task),
        resources_(resources),
        table_(*task.step->reduction),
        own_step_(*task.step),
        bins_((bins.end - bins.begin) / table_.to_size),
        lanes_(lanes),
        pitch_(pitch),
        copies_(std::move(copies)),
        tally_(task) {
    auto& own = std::get<Indirect>(own_step_.shape);
    Lookup& lookup = *own.scatter;  // NOLINT(bugprone-unchecked-optional-access): see `bins_of`
    auto target = std::make_shared<Target>(*lookup.target);
    Operand& corner = target->patches[0].corner;
    array_ = displaced(task.address(corner), own.nest.to.offset + bins.begin);
    source_ = task.address(own.nest.from);
    indices_ = task.address(lookup.index);
    own.nest.from = {0, 0};
    lookup.index = {1, 0};
    own.nest.to = {2, 0};
    corner = {2, -bins.begin};
    lookup.target = std::move(target);
    own_step_.shared = false;

    const double sweep = static_cast<double>(2 * lanes * pitch) * kTuning.byte_ns;
    sweeps_ = share_count(sweep, threads);
    rounds_ = divide_up(share_count(effort(own_step_) / 2, threads), lanes);
  }

  Phase phase() const override {
    return stage_ == Stage::reducing ? Phase{lanes_, rounds_} : Phase{sweeps_};
  }

  void run(std::int64_t lane, std::int64_t round) override {
    if (stage_ == Stage::reducing) return reduce(lane, round);
    const Range bins = Portion{lane, lane + 1, sweeps_}.of(bins_);
    if (bins.begin < bins.end) stage_ == Stage::clearing ? clear(bins) : fold(bins);
  }

  bool next_phase() override {
    if (stage_ == Stage::folding) return false;
    stage_ = stage_ == Stage::clearing ? Stage::reducing : Stage::folding;
    return true;
  }

 private:
  enum class Stage : std::uint8_t { clearing, reducing, folding };

  std::byte* copy(std::int64_t lane) const {
    return copies_.get() + until_line(copies_.get()) + lane * pitch_;
  }

  void clear(Range bins) {
    const std::int64_t size = table_.to_size;
    Pattern pattern;
    pattern.assign(table_.identity.data(), size);
    fill_rows(copy(0) + bins.begin * size, (bins.end - bins.begin) * size, {lanes_, 0, pitch_},
              pattern, false);
  }

  void reduce(std::int64_t lane, std::int64_t round) {
    const std::array bases{source_, indices_, copy(lane)};
    const Task own{.step = &own_step_, .bases = bases.data()};
    const std::int64_t share = lane * rounds_ + round;
    Mover mover(own_step_, resources_.locks);
    tally_.add(move_indirect(std::get<Indirect>(own_step_.shape), own,
                             {.portion = {share, share + 1, lanes_ * rounds_}}, mover));
  }

  void fold(Range bins) {
    const std::int64_t size = table_.to_size;
    const auto run = [&](std::byte* to, const std::byte* from, Range part) {
      return Plane{to + part.begin * size,
                   from + part.begin * size,
                   size,
                   {part.end - part.begin, size, size}};
    };
    const Reducer alone(table_, nullptr);
    for (std::int64_t lane = 1; lane < lanes_; ++lane) alone.apply(run(copy(0), copy(lane), bins));

    // A bin that no index named is no part of the destination, and must not be written.
    const auto skip = size == 8   ? skip_words<std::uint64_t>
                      : size == 4 ? skip_words<std::uint32_t>
                      : size == 2 ? skip_words<std::uint16_t>
                                  : skip_words<std::uint8_t>;
    const Reducer reducer(table_, task_.step->shared ? &resources_.locks : nullptr);
    for (std::int64_t end = bins.begin; end < bins.end;) {
      const std::int64_t begin = skip(copy(0), end, bins.end, table_.identity.data(), true);
      end = skip(copy(0), begin, bins.end, table_.identity.data(), false);
      if (begin < end) reducer.apply(run(array_, copy(0), {begin, end}));
    }
  }

  Task& task_;
  Resources& resources_;
  const ReductionTable& table_;
  /// The step as a lane runs it. Its slots are the source, the indices and the lane's copy.
  Step own_step_;
  std::byte* source_;
  std::byte* indices_;
  std::byte* array_;

  std::int64_t bins_;
  std::int64_t lanes_;
  std::int64_t pitch_;
  Copies copies_;
  std::int64_t sweeps_;
  std::int64_t rounds_;
  Stage stage_ = Stage::clearing;
  BadTally tally_;
};

/// The bytes that a plain scatter may reach, from its patch's corner, if they have no gaps.
std::optional<Range> bins_of(const Indirect& step) {
  if (step.gather || !step.scatter || step.scatter->ranges) return {};
  const std::optional<Axes> loops = target_loops(step);
  if (!loops) return {};
  Axes axes = *loops;
  Block block{.element = step.nest.element};
  for (Axis& axis : axes) {
    axis.from = axis.to;
    block.axes.push_back({axis.extent, std::abs(axis.to), std::abs(axis.to)});
  }
  block.simplify(true);
  return block.axes.empty() ? std::optional(source_span(axes, step.nest.element)) : std::nullopt;
}

}  // namespace

std::unique_ptr<Work> divide_as_histogram(Task& task, Resources& resources, std::int64_t threads) {
  const Step& step = *task.step;
  const auto* const indirect = std::get_if<Indirect>(&step.shape);
  if (indirect == nullptr || !step.reduction || !step.reduction->built_in || !step.repeats ||
      indirect->nest.element == 0) {
    return nullptr;
  }
  const std::optional<Range> bins = bins_of(*indirect);
  if (!bins) return nullptr;

  // A copy must take enough points to repay its clearing and folding; fewer if it spares atomics.
  const std::int64_t pitch = round_up(bins->end - bins->begin, kLine);
  if (threads >= kSharing.least_binning_threads && pitch > kSharing.copied_bytes && can_bin(step)) {
    return nullptr;
  }
  // Every worker helps with those, so with more workers more copies pay.
  const std::int64_t repaid = step.bytes / (step.shared ? 2 : 4) / pitch;
  const auto balanced = static_cast<std::int64_t>(std::sqrt(repaid * threads));
  const std::int64_t lanes = std::min({share_count(effort(step), threads), threads,
                                       repaid < 2 ? repaid : std::max(repaid, balanced),
                                       kSharing.histogram_bytes / pitch});
  if (lanes < (step.shared ? 1 : 2) || lanes * 8 < std::min<std::int64_t>(threads, 16)) {
    return nullptr;
  }
  HistogramWork::Copies copies(new (std::nothrow) std::byte[lanes * pitch + kLine]);
  if (!copies) return nullptr;
  return std::make_unique<HistogramWork>(task, resources, threads, *bins, lanes, pitch,
                                         std::move(copies));
}

}  // namespace ferry::host
