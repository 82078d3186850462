#include "kernels/hip/tile_plan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <limits>

namespace ferry::hip {
namespace {

/// Room for the kernel's static shared memory.
constexpr std::size_t kPeriodTableBytes = 4096;

/// Each step of a comb takes a `Stretch` of shared memory.
constexpr std::int64_t kLeastTileTeeth = 48;

void add_loop(TileLoops& loops, std::int64_t extent, std::int64_t shared, std::int64_t global) {
  loops.extents[loops.count] = SmallDivider(extent);
  loops.shared[loops.count] = static_cast<std::int16_t>(shared);
  loops.global[loops.count++] = global;
}

class TilePlanner {
 public:
  TilePlanner(const DenseLaunch& launch, const Nest& nest, std::int64_t tile_bytes, TilePlan& plan,
              const RecordSide& records)
      : launch_(launch),
        tuning_(launch.tuning),
        nest_(nest),
        records_(records),
        shape_(nest, tile_bytes, std::max<std::int64_t>(records.fields, 1)),
        plan_(plan) {
    for (std::size_t k = 0; k < nest.axes.size(); ++k) extents_[k] = shape_.extent(k);
  }

  bool run() {
    plan_.from = launch_.task.address(nest_.from);
    plan_.to = launch_.task.address(nest_.to);
    const Reach reach = reach_of(nest_, &Axis::from);
    plan_.readable = {plan_.from + reach.begin, plan_.from + reach.end};
    if (records_.fields != 0) return lay_out_grid() && lay_out_source() && lay_out_points();
    choose_exit();
    if (plan_.exit != Exit::granules && run_axes_ != 0) add_halo();
    if (!lay_out_grid() || !lay_out_source()) return false;
    plan_.settles = (run_starts_ | plan_.run_bytes) % kSectorBytes != 0 && settles();
    if (plan_.exit == Exit::granules) {
      lay_out_combs();
    } else {
      lay_out_runs();
      cut_stretches();
    }
    const std::size_t stretches =
        std::max(plan_.inner_stretches.count, plan_.outer_stretches.count);
    return plan_.run_bytes <= kLargestTile && leaves_room_for(stretches * sizeof(Stretch));
  }

 private:
  bool leaves_room_for(std::size_t list_bytes) {
    plan_.shared_bytes =
        narrow(plan_.tile_bytes + plan_.source_rows * sizeof(SourceRow) + list_bytes);
    return plan_.shared_bytes + kPeriodTableBytes <=
           launch_.launcher.limits().shared_bytes_per_block;
  }

  bool is_cut(std::size_t k) const { return extents_[k] < nest_.axes[k].extent; }

  /// Picks the unit, and the axes that make up a run.
  void choose_exit() {
    const int granule = launch_.common_granule(nest_);
    const bool splices = nest_.element >= kWordBytes && granule <= tuning_.largest_spliced_granule;
    const std::int64_t unit = splices ? nest_.element : granule;

    std::int64_t run = nest_.element;
    while (run_axes_ < nest_.axes.size() && nest_.axes[run_axes_].to == run &&
           extents_[run_axes_] > 1 && run <= kLongestPeriod * unit) {
      run *= extents_[run_axes_++];
    }
    const bool combs = run < kWordBytes || launch_.combs(nest_);
    plan_.exit = combs ? Exit::granules : splices ? Exit::spliced_words : Exit::gathered_words;
    plan_.unit = SmallDivider(combs ? granule : unit);
    plan_.run_bytes = narrow(run);
    run_starts_ = address_bits(plan_.to);
    for (std::size_t k = run_axes_; k < nest_.axes.size(); ++k) run_starts_ |= nest_.axes[k].to;
  }

  /// Lengthens the tile along its runs by enough to finish a sector, if that is needed and cheap.
  void add_halo() {
    const std::size_t k = run_axes_ - 1;
    const Axis& axis = nest_.axes[k];
    if (!is_cut(k)) return;
    const std::int64_t most_lead =
        kSectorBytes - alignment_of(run_starts_ | plan_.run_bytes, kSectorBytes);
    const std::int64_t halo = divide_up(most_lead, axis.to);
    const bool wasteful = halo * axis.to >= tuning_.wasteful_halo_bytes;
    if (halo * tuning_.steps_per_halo * (wasteful ? 2 : 1) <= extents_[k]) {
      extents_[k] = std::min(extents_[k] + halo, axis.extent);
      if (is_cut(k)) plan_.halo_bytes = narrow(halo * axis.to);
    }
    if (is_cut(k)) run_starts_ |= plan_.run_bytes | (axis.extent - extents_[k]) * axis.to;
    plan_.run_bytes = narrow(extents_[k] * axis.to);
  }

  /// Tiles that share lines of the destination come together, then those that share the source's.
  bool lay_out_grid() {
    std::array<std::size_t, kMaxAxes> order{};
    std::size_t rank = 0;
    for (std::size_t k = 0; k < nest_.axes.size(); ++k) {
      if (is_cut(k)) order[rank++] = k;
    }
    if (rank > kMostGridLoops) return false;
    const auto source = shape_.source_order();
    const auto fastest =
        std::find_if(source.begin(), source.end(), [&](auto k) { return is_cut(k); });
    if (rank > 1 && *fastest != order[0]) {
      auto* const place = std::find(order.data(), order.data() + rank, *fastest);
      std::rotate(order.data() + (records_.written ? 0 : 1), place, place + 1);
    }

    std::int64_t tiles = 1;
    for (std::size_t i = 0; i < rank; ++i) {
      const Axis& axis = nest_.axes[order[i]];
      const std::int64_t step = shape_.extent(order[i]);
      const std::int64_t last = axis.extent - extents_[order[i]];
      const std::int64_t steps = divide_up(last, step);
      tiles *= steps + 1;
      if (tiles > std::numeric_limits<std::int32_t>::max()) return false;
      plan_.grid_loops[i] = {divider(steps + 1), static_cast<std::uint16_t>(step),
                             static_cast<std::uint16_t>(steps * step - last), axis.from, axis.to};
      row_starts_ |= step * axis.from | last * axis.from;
    }
    plan_.grid_rank = narrow(rank);
    plan_.tiles = narrow(tiles);
    return true;
  }

  /// Axes with short strides make up a source row, gaps and all. The others step from row to row.
  bool lay_out_source() {
    std::int64_t span = nest_.element;
    std::int64_t origin = 0;
    std::array<std::size_t, kMostTileAxes> row_axes{};
    std::size_t rank = 0;
    for (const std::size_t k : shape_.source_order()) {
      const std::int64_t stride = nest_.axes[k].from;
      if (extents_[k] == 1) continue;
      if (records_.written ? stride == span : TileShape::joins_row(stride, span)) {
        shared_strides_[k] = stride;
        span += (extents_[k] - 1) * std::abs(stride);
        if (stride < 0) origin -= (extents_[k] - 1) * stride;
      } else {
        row_axes[rank++] = k;
        row_starts_ |= stride;
      }
    }
    plan_.from -= origin;
    // The most by which a row can start past a word, and so the gap that keeps rows' words apart.
    const std::int64_t lead = kWordBytes - granule_of(row_starts_ | address_bits(plan_.from));

    std::int64_t size = span;
    std::int64_t rows = 1;
    for (const std::size_t k : std::span(row_axes).first(rank)) {
      const std::int64_t stride = nest_.axes[k].from;
      shared_strides_[k] = size + lead + ((stride - size - lead) & (kWordBytes - 1));
      add_loop(plan_.source_loops, extents_[k], shared_strides_[k], stride);
      size += (extents_[k] - 1) * shared_strides_[k];
      rows *= extents_[k];
    }
    plan_.tile_bytes = narrow(round_up(size + lead, kBankLineBytes));
    plan_.source_rows = narrow(rows);
    plan_.source_row_words = SmallDivider(divide_up(span + lead, kWordBytes));
    plan_.source_row_bytes = narrow(span);
    plan_.origin = narrow(origin);
    return size + lead <= kLargestTile;
  }

  void add_element_loop() {
    const std::int64_t unit = plan_.unit.divisor();
    if (nest_.element > unit) add_loop(plan_.destination_loops, nest_.element / unit, unit, unit);
  }

  void add_destination_loop(std::size_t k) {
    if (extents_[k] == 1) return;
    add_loop(plan_.destination_loops, extents_[k], shared_strides_[k], nest_.axes[k].to);
  }

  void lay_out_runs() {
    const TileLoops& loops = plan_.destination_loops;
    add_element_loop();
    for (std::size_t k = 0; k < run_axes_; ++k) add_destination_loop(k);
    if (loops.count != 0) {
      plan_.period = SmallDivider(loops.steps(0, loops.count - 1));
      plan_.period_shared = loops.shared[loops.count - 1];
    }
    plan_.run_rank = static_cast<std::uint8_t>(loops.count);
    // Runs that a wave takes together should share lines of the destination if they can, and
    // otherwise words of shared memory.
    if (run_axes_ < nest_.axes.size() && nest_.axes[run_axes_].to < 2 * kLineBytes) {
      for (std::size_t k = run_axes_; k < nest_.axes.size(); ++k) add_destination_loop(k);
    } else {
      for (const std::size_t k : shape_.source_order()) {
        if (k >= run_axes_) add_destination_loop(k);
      }
    }
    plan_.runs = SmallDivider(loops.steps(plan_.run_rank, loops.count));
  }

  /// Whether the destination has gaps between its runs that call for `settle_edge`.
  bool settles() const {
    const Run run = destination_run(nest_.element, nest_.axes);
    return run.axes == run_axes_ &&
           launch_.settles(run.bytes, std::span(nest_.axes).subspan(run.axes));
  }

  /// The best swizzle for the first threads, if they take so many words of each run.
  SwizzleChoice swizzle_for(std::uint32_t stretch_words) const {
    const TileLoops& loops = plan_.destination_loops;
    const SmallDivider words(stretch_words);
    const std::uint32_t access =
        plan_.exit == Exit::spliced_words ? kWordBytes : plan_.unit.divisor();
    return choose_swizzle(access, access < 4 ? tuning_.good_turns : 1, [&](std::uint32_t thread) {
      const auto [stretch, column] = words.divide(thread);
      const auto [number, run] = plan_.runs.divide(stretch);
      const TileOffsets start = loops.at(run, plan_.run_rank, loops.count);
      const std::uint32_t lead =
          narrow(-(address_bits(plan_.to) + start.global) & (kSectorBytes - 1));
      const auto [unit, within] =
          plan_.unit.divide(lead + (number * stretch_words + column) * kWordBytes);
      return plan_.origin + start.shared + loops.at(unit, 0, plan_.run_rank).shared + within;
    });
  }

  /// Picks the swizzle, and the words in a stretch, or 0 for whole runs. The bytes of one run often
  /// lie in a few banks, and those of the next runs just beside them.
  std::int64_t choose_stretch(std::int64_t run_words) {
    SwizzleChoice best = swizzle_for(narrow(run_words));
    std::int64_t chosen = 0;
    if (plan_.unit.divisor() == 1 && plan_.runs.divisor() > 1) {
      for (std::int64_t words = kBankLineBytes / kWordBytes;
           words >= tuning_.least_stretch_words && best.turns > tuning_.good_turns; words /= 2) {
        if (words >= run_words || round_up(run_words, words) > run_words + run_words / 6) continue;
        if (const SwizzleChoice choice = swizzle_for(narrow(words)); choice.turns < best.turns) {
          best = choice;
          chosen = words;
        }
      }
    }
    plan_.swizzle = best.swizzle;
    return chosen;
  }

  /// The threads that take part, given the words after which they would meet the same phase again.
  std::uint32_t threads_for(std::int64_t cycle) const {
    const std::int64_t spare = kDenseThreads % cycle;
    const bool pays = plan_.unit.divisor() < 4 && !std::has_single_bit(plan_.period.divisor()) &&
                      spare <= kDenseThreads / 16;
    return narrow(pays ? kDenseThreads - spare : kDenseThreads);
  }

  void cut_stretches() {
    const std::int64_t runs = plan_.runs.divisor();
    const auto outer_bytes = [&](std::int64_t lead_unit) {
      return plan_.run_bytes + lead_unit - alignment_of(run_starts_, lead_unit);
    };
    const std::int64_t inner_bytes = round_up(plan_.run_bytes - plan_.halo_bytes, kSectorBytes);
    const std::int64_t stretch_words = choose_stretch(
        divide_up(plan_.halo_bytes != 0 ? inner_bytes : outer_bytes(kWordBytes), kWordBytes));
    const auto cut = [&](std::int64_t bytes) -> Stretches {
      const std::int64_t words = divide_up(bytes, kWordBytes);
      if (stretch_words != 0) {
        return {SmallDivider(stretch_words), kDenseThreads,
                narrow(runs * divide_up(words, stretch_words))};
      }
      const std::uint32_t odd_period =
          plan_.period.divisor() >> std::countr_zero(plan_.period.divisor());
      return {SmallDivider(words), threads_for(runs > 1 ? words : 2 * odd_period), narrow(runs)};
    };
    // Stretches must not meet within a sector.
    const std::int64_t lead_unit = stretch_words != 0 ? kSectorBytes : kWordBytes;
    plan_.lead_mask = static_cast<std::uint8_t>(lead_unit - 1);
    plan_.outer_stretches = cut(outer_bytes(lead_unit));
    plan_.inner_stretches = plan_.halo_bytes != 0 ? cut(inner_bytes) : plan_.outer_stretches;
  }

  /// A comb takes in whole runs, and enough loops to keep its list of steps short.
  void lay_out_combs() {
    TileLoops& loops = plan_.destination_loops;
    plan_.period = SmallDivider(plan_.run_bytes / plan_.unit.divisor());
    const std::int64_t least = std::max<std::int64_t>(plan_.period.divisor(), kLeastTileTeeth);
    add_element_loop();
    for (std::size_t k = 0; k < nest_.axes.size(); ++k) {
      const std::int64_t teeth = loops.steps(0, loops.count);
      const std::int64_t inner =
          alignment_of(extents_[k], std::bit_ceil<std::uint64_t>(divide_up(least, teeth)));
      if (teeth >= least || teeth * extents_[k] <= kDenseThreads || teeth * inner < least) {
        add_destination_loop(k);
        continue;
      }
      // All of this axis would leave few steps, so that a tooth would be found for little use.
      add_loop(loops, inner, shared_strides_[k], nest_.axes[k].to);
      add_loop(loops, extents_[k] / inner, inner * shared_strides_[k], inner * nest_.axes[k].to);
    }
    while (plan_.run_rank < loops.count && loops.steps(0, plan_.run_rank) < least) ++plan_.run_rank;
    plan_.teeth = SmallDivider(loops.steps(0, plan_.run_rank));
    plan_.runs = SmallDivider(loops.steps(plan_.run_rank, loops.count));
    plan_.outer_stretches.count = plan_.runs.divisor();
    swizzle_granules(plan_.unit.divisor());
    if (plan_.settles && plan_.run_rank < loops.count) look_ahead();
  }

  void look_ahead() {
    const TileLoops& loops = plan_.destination_loops;
    const auto axis = [&](int k) {
      return Axis{.extent = loops.extents[k].divisor(), .to = loops.global[k]};
    };
    std::array<Axis, TileLoops::kMost> within;
    std::size_t rank = 0;
    for (int k = 0; k < plan_.run_rank; ++k) {
      if (loops.global[k] >= plan_.run_bytes) within[rank++] = axis(k);
    }
    plan_.lookahead = lookahead_of(tuning_, plan_.unit.divisor(), plan_.run_bytes,
                                   std::span(within).first(rank), axis(plan_.run_rank));
    plan_.settles = plan_.lookahead.span == 0;
  }

  bool lay_out_points() {
    for (std::size_t k = 0; k < nest_.axes.size(); ++k) add_destination_loop(k);
    plan_.runs = SmallDivider(plan_.destination_loops.steps(0, plan_.destination_loops.count));
    swizzle_granules(sizeof(std::uint32_t));
    return leaves_room_for(plan_.runs.divisor() * records_.point_bytes);
  }

  void swizzle_granules(std::uint32_t access) {
    const TileLoops& loops = plan_.destination_loops;
    const auto offset_of = [&](std::uint32_t thread) {
      return plan_.origin + loops.at(thread, 0, loops.count).shared;
    };
    plan_.swizzle = choose_swizzle(access, tuning_.good_turns, offset_of).swizzle;
  }

  const DenseLaunch& launch_;
  const DenseTuning& tuning_;
  const Nest& nest_;
  const RecordSide& records_;
  const TileShape shape_;
  TilePlan& plan_;
  std::array<std::int64_t, kMaxAxes> extents_{};  ///< The shape's, and the halo.
  std::array<std::int64_t, kMaxAxes> shared_strides_{};
  std::size_t run_axes_ = 0;
  /// The OR of all that decides where source rows start, and where destination runs do.
  std::int64_t row_starts_ = 0;
  std::int64_t run_starts_ = 0;
};

}  // namespace

bool plan_tiles(const DenseLaunch& launch, const Nest& nest, std::int64_t tile_bytes,
                TilePlan& plan, const RecordSide& records) {
  for (const std::int64_t bytes : {tile_bytes, tile_bytes / 2}) {
    plan = {};
    if (TilePlanner(launch, nest, bytes, plan, records).run()) return true;
  }
  return false;
}

}  // namespace ferry::hip
