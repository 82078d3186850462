// Draws a case.

#include "tests/conformance/case.h"

#include <cmath>
#include <cstring>

namespace ferry::conformance {

Case::Case(const Scope& scope, std::uint64_t seed) : scope_(scope), seed_(seed), random_(seed) {
  gathers_ = !scope.dense && random_.one_in(4);
  scatters_ = !scope.dense && random_.one_in(4);
  fills_ = !gathers_ && random_.one_in(6);
  some_bad_ = (gathers_ || scatters_) && random_.one_in(2);
  if (!scope.dense && random_.one_in(4)) {
    combiner_ = draw_combiner(random_, scope.user_reductions);
    transfer_.with = combiner_->reduction;
    transfer_.exclusive = random_.one_in(2);
  }
  transfer_.on_bad_index = random_.pick({BadIndex::fail, BadIndex::skip, BadIndex::zero});
  transfer_.priority = random_.pick({0, 0, 0, 0, 1, -1});
  draw_fields();
  draw_shape();
  draw_sides();
  transfer_.from = from_.side;
  transfer_.to = to_.side;
  boxes_ = {Box::of(std::span(std::as_const(extents_)).first(point_rank_))};
  if (same_corner_) {
    draw_domain();
  } else if (!scope.dense && point_rank_ != 0 && random_.one_in(8)) {
    draw_late();
  }
  for (Region& region : maker_.regions) region.after = region.before;
  reset();
  run_reference();
}

Event Case::spoil_source_when_free(const Event& submitted) const {
  const auto each_source = [this](void (Region::*action)() const) {
    for (const Region& region : maker_.regions) {
      if (region.is_on_host_apart_from(transfer_.to.view())) (region.*action)();
    }
  };
  const auto restored = std::make_shared<UserEvent>();
  submitted.source_free().then_at_once([=](const Status&) {
    each_source(&Region::spoil);
    submitted.then([=](const Status&) {
      each_source(&Region::upload);
      restored->trigger();
    });
  });
  return restored->event();
}

void Case::draw_fields() {
  const auto draw_size = [&]() -> std::int64_t {
    if (combiner_) return random_.pick({1, 1, 1, 2, 3, 9});
    return random_.one_in(8) ? random_.between(1, 300)
                             : random_.pick({1, 1, 2, 2, 3, 4, 4, 4, 8, 8, 12, 16, 24});
  };
  to_sizes_.assign(random_.pick<std::size_t>({1, 1, 1, 1, 2, 3, 5, 9}), draw_size());
  if (random_.one_in(2)) std::ranges::generate(to_sizes_, draw_size);
  from_sizes_ = to_sizes_;
  for (std::size_t f = 0; combiner_ && f < to_sizes_.size(); ++f) {
    to_sizes_[f] *= combiner_->to_size;
    from_sizes_[f] *= combiner_->from_size;
  }
}

/// Extents whose product is about `volume`, shared out unevenly.
Point Case::draw_extents(std::size_t rank, std::int64_t volume) {
  Point extents = Point::filled(rank, 1);
  std::size_t left = rank;
  for (const std::int64_t dimension : random_.permutation(rank)) {
    const double fair = std::pow(static_cast<double>(volume), 1.0 / static_cast<double>(left));
    std::int64_t extent = random_.between(1, std::llround(2 * fair) - 1);
    if (--left != 0 && random_.one_in(4)) extent = random_.between(1, 4);
    if (random_.one_in(4)) extent = std::bit_floor(static_cast<std::uint32_t>(extent));
    extents[static_cast<std::size_t>(dimension)] = extent;
    volume = std::max<std::int64_t>(volume / extent, 1);
  }
  return extents;
}

void Case::draw_shape() {
  const std::int64_t bytes = std::reduce(to_sizes_.begin(), to_sizes_.end());
  std::int64_t volume = scope_.dense ? random_.pick({20'000, 200'000, 600'000})
                                     : random_.pick({100, 2'000, 2'000, 20'000, 20'000, 200'000});
  volume = std::max<std::int64_t>(volume / std::max<std::int64_t>(bytes, 4), 1);
  // Sums of 16-bit floats are exact only while they stay small.
  if (combiner_ && combiner_->draw && combiner_->to_size == 2)
    volume = std::min<std::int64_t>(volume, 60);
  point_rank_ = random_.pick<std::size_t>({0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 7, 12});
  std::size_t row_rank = 0;
  if (gathers_ || scatters_) {
    point_rank_ = random_.pick<std::size_t>({0, 1, 1, 1, 1, 1, 1, 2, 2, 3});
    row_rank = random_.pick<std::size_t>({0, 0, 0, 1, 1, 2});
  } else if (random_.one_in(200)) {
    point_rank_ = kMaxRank;
  }
  const Point rows = draw_extents(row_rank, std::min<std::int64_t>(volume, random_.pick({4, 40})));
  extents_ = draw_extents(point_rank_, volume / Box::of(rows).volume() + 1);
  extents_.append(rows);
  if (!extents_.empty() && random_.one_in(60)) extents_[random_.below(extents_.size())] = 0;
  same_corner_ = !scope_.dense && point_rank_ != 0 && random_.one_in(3);
}

void Case::prepare_values(const Array& array, const Sizes& sizes, std::int64_t value_size) {
  if (!combiner_ || !combiner_->draw) return;
  for_each_point(array.view.bounds(), [&](const Point& point) {
    for (std::size_t field = 0; field < sizes.size(); ++field) {
      const Location at = array.locate(point, field);
      for (std::int64_t i = 0; at.region != nullptr && i < sizes[field]; i += value_size) {
        combiner_->draw(at.before() + i, random_);
      }
    }
  });
}

ModelSide Case::draw_direct(const Box& bounds, const Sizes& sizes, const Palette& palette) {
  const bool window = !palette.plain && random_.one_in(8);
  has_window_ |= window;
  const Array array = ArrayMaker::moved(
      window ? maker_.draw_window(extents_, sizes, palette) : maker_.draw(extents_, sizes, palette),
      bounds.lo);
  prepare_values(array, sizes, combiner_ ? combiner_->to_size : 1);
  return {array.view, array.locate};
}

ModelSide Case::draw_indexed(const Sizes& sizes, const Palette& palette, bool unique, Box bounds) {
  const Box points{std::span(std::as_const(bounds.lo)).first(point_rank_),
                   std::span(std::as_const(extents_)).first(point_rank_)};
  const auto rank = random_.pick<std::size_t>({1, 1, 1, 2, 3});
  Box box = Box::of(draw_extents(rank, points.volume() * random_.pick({1, 4, 16}) / 8 + 1));
  while (unique && box.volume() < points.volume()) box.extents[random_.below(rank)] *= 2;
  for (std::int64_t& lo : box.lo) lo = random_.pick({0, 0, 0, -3, 5});
  box.lo.append(std::span(bounds.lo).subspan(point_rank_));
  box.extents.append(std::span(extents_).subspan(point_rank_));
  const Array target = ArrayMaker::moved(maker_.draw(box.extents, sizes, palette), box.lo);
  prepare_values(target, sizes, combiner_ ? combiner_->to_size : 1);
  Palette of_indices = palette;
  if (random_.one_in(3)) of_indices.places = random_.one_in(2) ? scope_.from : scope_.to;
  return draw_indirect(maker_, random_, target, rank, {points, of_indices, unique, some_bad_});
}

ModelSide Case::draw_constant() {
  const bool one_for_all =
      std::ranges::count(from_sizes_, from_sizes_[0]) == std::ssize(from_sizes_) &&
      random_.one_in(2);
  const Sizes sizes = one_for_all ? Sizes{from_sizes_[0]} : from_sizes_;
  const std::int64_t total = std::reduce(sizes.begin(), sizes.end());
  Region* value = &maker_.regions.emplace_back(host_place(), total, random_);
  for (std::int64_t i = 0; combiner_ && combiner_->draw && i < total; i += combiner_->from_size) {
    combiner_->draw(value->before.data() + i, random_);
  }
  return {constant_bytes(value->before), [=](const Point&, std::size_t field) {
            const auto before = static_cast<std::ptrdiff_t>(one_for_all ? 0 : field);
            return Location{value, std::reduce(sizes.begin(), sizes.begin() + before)};
          }};
}

void Case::draw_sides() {
  const auto draw_bounds = [&] {
    Box bounds = Box::of(extents_);
    if (random_.one_in(2)) return bounds;
    for (std::int64_t& lo : bounds.lo) lo = random_.pick<std::int64_t>({0, -7, 3, 1LL << 40});
    return bounds;
  };
  const Box to_bounds = draw_bounds();
  const Box from_bounds = same_corner_ ? to_bounds : draw_bounds();
  const bool plain = scope_.dense || random_.one_in(2);
  const bool aligned = !random_.one_in(3);
  const Palette from{scope_.from, plain, true, aligned};
  const Palette to{scope_.to, plain, combiner_.has_value(), aligned};

  if (!fills_ && from_sizes_ == to_sizes_ && !(gathers_ && scatters_) && random_.one_in(8) &&
      !Box::of(extents_).empty() && (!(gathers_ || scatters_) || point_rank_ != 0)) {
    // Both sides lie in one array, and may overlap.
    Point larger = extents_;
    if (point_rank_ != 0) larger[random_.below(point_rank_)] *= 2;
    const Array parent = maker_.draw(larger, to_sizes_, {scope_.to, plain, false, aligned});
    prepare_values(parent, to_sizes_, combiner_ ? combiner_->to_size : 1);
    for (const auto& [side, bounds, indexed] :
         {std::tuple(&from_, from_bounds, gathers_), std::tuple(&to_, to_bounds, scatters_)}) {
      Point lo = bounds.lo;
      if (indexed) std::fill_n(lo.begin(), point_rank_, 0);
      const Array part = ArrayMaker::moved(maker_.draw_within(parent, extents_), lo);
      const Box points{std::span(bounds.lo).first(point_rank_),
                       std::span(bounds.extents).first(point_rank_)};
      *side = indexed ? draw_indirect(maker_, random_, part, point_rank_,
                                      {points, to, false, some_bad_})
                      : ModelSide{part.view, part.locate};
    }
    return;
  }
  transfer_.unique = scatters_ && random_.one_in(2);
  transfer_.disjoint = random_.one_in(4);
  from_ = fills_     ? draw_constant()
          : gathers_ ? draw_indexed(from_sizes_, from, false, from_bounds)
                     : draw_direct(from_bounds, from_sizes_, from);
  to_ = scatters_ ? draw_indexed(to_sizes_, to, transfer_.unique, to_bounds)
                  : draw_direct(to_bounds, to_sizes_, to);
}

void Case::draw_domain() {
  const Box all = boxes_[0];
  boxes_.assign(random_.pick<std::size_t>({1, 1, 3, 20, 100, 400}), all);
  const std::int64_t fraction = random_.pick({1, 4, 32, 256});
  std::vector<Box> placed;
  for (Box& box : boxes_) {
    for (std::size_t d = 0; d < point_rank_ && !all.empty(); ++d) {
      box.lo[d] = random_.between(0, all.extents[d] - 1);
      box.extents[d] = random_.between(1, (all.extents[d] - box.lo[d] - 1) / fraction + 1);
    }
    if (random_.one_in(50)) box.extents[0] = 0;
    placed.push_back(box);
    for (std::size_t d = 0; d < point_rank_; ++d) placed.back().lo[d] += to_.side.bounds().lo[d];
  }
  transfer_.domain = placed.size() == 1 ? Domain(placed[0]) : Domain(placed);
}

void Case::draw_late() {
  const std::int64_t count = random_.between(0, extents_[0]);
  from_offset_ = fills_ ? 0 : random_.between(0, extents_[0] - count);
  to_offset_ = random_.between(0, extents_[0] - count);
  boxes_[0].extents[0] = count;
  const auto number = [&](std::int64_t value) {
    const auto scalar = static_cast<Scalar>(random_.between(5, 8));
    const Array array = maker_.draw({}, {size_of(scalar)}, {scope_.from, true});
    std::memcpy(array.locate({}, 0).before(), &value, static_cast<std::size_t>(size_of(scalar)));
    return array.view.as(scalar);
  };
  transfer_.late =
      late({number(count), from_offset_ != 0 ? number(from_offset_) : View(), number(to_offset_)});
}

void Case::reset() {
  for (const Region& region : maker_.regions) region.upload();
}

Event Case::submit(Engine& engine, const Events& after) {
  if (!transfer_.late && random_.one_in(5)) {
    return engine.post(engine.prepare({transfer_}), {.after = after});
  }
  Transfer transfer = transfer_;
  transfer.after = after;
  return engine.submit(transfer);
}

}  // namespace ferry::conformance
