// Random calls between instances of random layouts. Every byte of the destination is compared with
// what Realm's own address arithmetic says.

#include <algorithm>
#include <cstring>
#include <random>
#include <vector>

#include "tests/adapters/realm/module_rig.h"

namespace ferry::realm::test {
namespace {

class Dice {
 public:
  explicit Dice(unsigned seed) : generator(seed) {}
  int roll(int least, int most) { return std::uniform_int_distribution(least, most)(generator); }
  bool flip() { return roll(0, 1) == 1; }
  Place place() { return static_cast<Place>(roll(0, static_cast<int>(Place::emulated_device))); }

  std::mt19937 generator;
};

/// A 2-D instance with padding and pieces, and the bytes that it should hold.
template <class T>
class Modelled {
 public:
  Modelled(Dice& dice, const Realm::Rect<2, T>& bounds, const std::vector<int>& sizes, Place place)
      : layout_(random_layout(dice, bounds, sizes)), placed_(*layout_, place) {
    expected_.resize(layout_->bytes_used);
    std::ranges::generate(expected_, [&] { return static_cast<char>(dice.generator()); });
    upload();
  }

  Realm::RegionInstance instance() const { return placed_.instance(); }
  char* at(const Realm::Point<2, T>& point, int field) {
    return &expected_[layout_->calculate_offset(point, field)];
  }
  void upload() { engine().copy({.from = on_host(expected_), .to = bytes()}).wait().check(); }
  bool is_as_expected() const {
    std::vector<char> actual(expected_.size());
    engine().copy({.from = bytes(), .to = on_host(actual)}).wait().check();
    return actual == expected_;
  }

 private:
  using RealmLayout = Realm::InstanceLayout<2, T>;

  static View on_host(std::vector<char>& all) { return view(all.data(), row_major(all.size())); }
  View bytes() const {
    auto* start = static_cast<char*>(instance().pointer_untyped(0, 0));
    return view(start, row_major(expected_.size()), engine().locate(start));
  }

  /// Slabs of `bounds`, each with an order and a pitch of its own.
  static void add_pieces(Dice& dice, RealmLayout& layout, Realm::Rect<2, T> rest, int record) {
    auto& pieces = layout.piece_lists.back().pieces;
    const int cut = dice.roll(0, 1);
    for (int left = dice.roll(1, 3); !rest.empty(); --left) {
      auto* piece = new Realm::AffineLayoutPiece<2, T>();
      pieces.push_back(piece);
      piece->bounds = rest;
      if (left > 1)
        piece->bounds.hi[cut] = std::min<T>(rest.hi[cut], rest.lo[cut] + dice.roll(0, 9));
      rest.lo[cut] = piece->bounds.hi[cut] + 1;
      const auto extents = piece->bounds.hi - piece->bounds.lo + Realm::Point<2, T>(1, 1);
      const int fast = dice.roll(0, 1);
      piece->strides[fast] = record;
      piece->strides[1 - fast] = record * extents[fast] + 8 * dice.roll(0, 1);
      piece->offset = layout.bytes_used - piece->strides.dot(piece->bounds.lo);
      layout.bytes_used += (piece->strides[1 - fast] * extents[1 - fast] + 15) / 8 * 8;
    }
  }

  static std::unique_ptr<RealmLayout> random_layout(Dice& dice, const Realm::Rect<2, T>& bounds,
                                                    const std::vector<int>& sizes) {
    auto layout = std::make_unique<RealmLayout>();
    layout->space = bounds;
    layout->bytes_used = 0;
    layout->alignment_reqd = 32;
    // A list of pieces cannot be moved.
    layout->piece_lists.reserve(sizes.size());
    for (std::size_t field = 0; field < sizes.size();) {
      const int list = static_cast<int>(layout->piece_lists.size());
      layout->piece_lists.emplace_back();
      int record = 0;
      do {
        if (sizes[field] % 4 == 0) record = (record + 7) / 8 * 8;
        layout->fields[field] = {list, static_cast<std::size_t>(record), sizes[field]};
        record += sizes[field];
      } while (++field < sizes.size() && dice.flip());
      add_pieces(dice, *layout, bounds,
                 record % 4 == 0 && record > 4 ? (record + 7) / 8 * 8 : record);
    }
    return layout;
  }

  std::unique_ptr<RealmLayout> layout_;
  Placed placed_;
  std::vector<char> expected_;
};

/// The arguments of one call, and the points that it covers.
struct Call {
  explicit Call(unsigned seed) : dice(seed) {
    const Point2 lo(dice.roll(-40, 40), dice.roll(-40, 40));
    bounds = {lo, lo + Point2(dice.roll(0, 24), dice.roll(0, 24))};
    std::vector<Rect2> boxes;
    for (int row = lo[1]; row <= bounds.hi[1]; row += dice.roll(1, 3)) {
      const int first = dice.roll(lo[0], bounds.hi[0]);
      boxes.push_back({{first, row}, {dice.roll(first, bounds.hi[0]), row}});
    }
    space = dice.flip() ? Space2(bounds) : Space2(boxes, true);
    space.make_valid().wait();
    sizes.resize(dice.roll(1, 4));
    for (int& size : sizes) size = dice.flip() ? 1 << dice.roll(0, 4) : dice.roll(1, 20);
  }
  ~Call() { space.destroy(); }

  /// Names a random part of each field. A null instance stands for the target of the indices.
  void name_fields(Realm::RegionInstance from, Realm::RegionInstance to) {
    for (int field = 0; field < static_cast<int>(sizes.size()); ++field) {
      const int size = dice.flip() ? sizes[field] : dice.roll(1, sizes[field]);
      for (const auto& [side, instance] : {std::pair(&sources, from), {&targets, to}}) {
        const int offset = dice.roll(0, sizes[field] - size);
        Realm::CopySrcDstField& named = side->emplace_back();
        instance.exists() ? named.set_field(instance, field, size, offset)
                          : named.set_indirect(0, field, size, offset);
      }
    }
  }

  template <class From, class To>
  void expect_moved(Modelled<From>& from, const Realm::Point<2, From>& p, Modelled<To>& to,
                    const Realm::Point<2, To>& q) const {
    for (std::size_t i = 0; i < targets.size(); ++i) {
      std::memcpy(to.at(q, i) + targets[i].subfield_offset,
                  from.at(p, i) + sources[i].subfield_offset, targets[i].size);
    }
  }

  Dice dice;
  Rect2 bounds;
  Space2 space;
  std::vector<int> sizes;
  Fields sources;
  Fields targets;
};

constexpr unsigned kSeeds = 60;

TEST_F(ModuleTest, CopiesAndFillsWriteExactlyTheirBytes) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Call call(seed);
    Modelled from(call.dice, call.bounds, call.sizes, call.dice.place());
    Modelled to(call.dice, call.bounds, call.sizes, call.dice.place());
    call.name_fields(from.instance(), to.instance());
    for (const Point2& point : points_of(call.space)) call.expect_moved(from, point, to, point);
    for (std::size_t i = 0; i < call.sizes.size(); ++i) {
      if (call.dice.roll(0, 2) != 0) continue;
      const char* value = from.at(call.bounds.lo, i);
      const Realm::CopySrcDstField& target = call.targets[i];
      call.sources[i] = Realm::CopySrcDstField().set_fill(value, target.size);
      for (const Point2& point : points_of(call.space)) {
        std::memcpy(to.at(point, i) + target.subfield_offset, value, target.size);
      }
    }
    call.space.copy(call.sources, call.targets, {}).wait();
    ASSERT_TRUE(to.is_as_expected()) << "seed " << seed;
  }
  EXPECT_EQ(counts().back(), 0);
}

/// Gathers or scatters through distinct indices with coordinates of type `T`.
template <class T>
bool moves_through_indices(unsigned seed) {
  using Index = Realm::Point<2, T>;
  Call call(seed);
  const Index lo = std::is_signed_v<T> ? Index(-7, 1'000'000) : Index(3'000'000'000, 5);
  const Realm::Rect<2, T> reach(lo, lo + Index(25, 26));
  Modelled direct(call.dice, call.bounds, call.sizes, call.dice.place());
  Modelled target(call.dice, reach, call.sizes, call.dice.place());
  Modelled indices(call.dice, call.bounds, {3, sizeof(Index)}, call.dice.place());
  const bool gathers = call.dice.flip();
  const Realm::RegionInstance none = Realm::RegionInstance::NO_INST;
  gathers ? call.name_fields(none, direct.instance()) : call.name_fields(direct.instance(), none);

  std::vector<Index> unused;
  for (Realm::PointInRectIterator<2, T> i(reach); i.valid; i.step()) unused.push_back(i.p);
  std::ranges::shuffle(unused, call.dice.generator);
  for (const Point2& point : points_of(call.space)) {
    const Index index = unused.back();
    unused.pop_back();
    std::memcpy(indices.at(point, 1), &index, sizeof index);
    gathers ? call.expect_moved(target, index, direct, point)
            : call.expect_moved(direct, point, target, index);
  }
  indices.upload();
  Realm::CopyIndirection<2>::Unstructured<2, T> via(indices.instance(), {reach},
                                                    {target.instance()}, 1);
  via.next_indirection = nullptr;
  call.space.copy(call.sources, call.targets, {&via}, {}).wait();
  return direct.is_as_expected() && target.is_as_expected();
}

TEST_F(ModuleTest, GathersAndScattersWriteExactlyTheirBytes) {
  for (unsigned seed = 0; seed < kSeeds; seed += 3) {
    ASSERT_TRUE(moves_through_indices<int>(seed)) << "seed " << seed;
    ASSERT_TRUE(moves_through_indices<unsigned>(seed + 1)) << "seed " << seed + 1;
    ASSERT_TRUE(moves_through_indices<long long>(seed + 2)) << "seed " << seed + 2;
  }
  EXPECT_EQ(counts().back(), 0);
}

TEST_F(ModuleTest, ReductionsWriteExactlyTheirBytes) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Call call(seed);
    Modelled from(call.dice, call.bounds, {4, 4}, call.dice.place());
    Modelled to(call.dice, call.bounds, {8, 8}, call.dice.flip() ? Place::host : Place::zero_copy);
    for (int field = 0; field < 2; ++field) {
      call.sources.emplace_back().set_field(from.instance(), 1 - field, 4);
      call.targets.emplace_back().set_field(to.instance(), field, 8);
      call.targets.back().set_redop(kScaledSum, false, call.dice.flip());
      for (const Point2& point : points_of(call.space)) {
        ScaledSum().apply<false>(*reinterpret_cast<ScaledSum::LHS*>(to.at(point, field)),
                                 *reinterpret_cast<ScaledSum::RHS*>(from.at(point, 1 - field)));
      }
    }
    call.space.copy(call.sources, call.targets, {}).wait();
    ASSERT_TRUE(to.is_as_expected()) << "seed " << seed;
  }
  EXPECT_EQ(counts().back(), 0);
}

}  // namespace
}  // namespace ferry::realm::test
