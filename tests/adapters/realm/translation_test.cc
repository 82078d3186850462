// Holds translated transfers to Realm's own address formula, on every byte of every instance.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>
#include <vector>

#include "adapters/realm/translation/instance.h"
#include "adapters/realm/translation/move.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::realm {
namespace {

using Bytes = std::vector<std::byte>;
using test::FailsWith;
using test::IsOk;

bool holds(const Rect& rect, const Point& point) {
  for (std::size_t d = 0; d < point.size(); ++d) {
    if (point[d] < rect.lo[d] || point[d] > rect.hi[d]) return false;
  }
  return true;
}

std::vector<Point> points_in(const Box& box) {
  std::vector<Point> points(box.volume(), box.lo);
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (std::size_t d = 0, rest = i; d < box.rank(); rest /= box.extents[d++]) {
      points[i][d] += static_cast<std::int64_t>(rest % box.extents[d]);
    }
  }
  return points;
}

/// An instance and its bytes. Each field is a group of its own, as when Realm asks for one.
struct Array {
  Bytes bytes;
  std::vector<FieldGroup> groups;

  Instance fields(std::size_t first, std::size_t end) {
    Instance instance{.base = {.address = bytes.data()}};
    for (std::size_t i = first; i < end; ++i) {
      if (i == first || groups[i].pieces[0].offset != groups[i - 1].pieces[0].offset) {
        instance.groups.push_back({.pieces = groups[i].pieces});
      }
      instance.groups.back().fields.push_back(groups[i].fields[0]);
    }
    return instance;
  }

  std::uint64_t offset_of(const Point& point, std::size_t field) const {
    const Piece& piece = *std::ranges::find_if(
        groups[field].pieces, [&](const Piece& one) { return holds(one.bounds, point); });
    std::uint64_t offset = piece.offset + groups[field].fields[0].offset;
    for (std::size_t d = 0; d < point.size(); ++d) {
      offset += static_cast<std::uint64_t>(piece.strides[d]) * point[d];
    }
    return offset;
  }
};

class TranslationTest : public testing::Test {
 protected:
  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(random_() % end); }

  /// Far from the origin at times, where offsets wrap around.
  Rect draw_rect() {
    Rect rect;
    for (std::int64_t rank = 1 + below(4); rank > 0; --rank) {
      rect.lo.push_back((below(9) - 4) * (below(4) == 0 ? std::int64_t{1} << 59 : 1));
      rect.hi.push_back(rect.lo.back() + below(5));
    }
    return rect;
  }

  /// Up to three pieces, each with its own order of dimensions, some of them backwards.
  std::vector<Piece> draw_pieces(Rect rest, std::int64_t record, Bytes& bytes) {
    std::vector<Piece> pieces;
    for (bool last = false; !last;) {
      Piece piece{.bounds = rest, .strides = rest.lo, .offset = bytes.size()};
      const std::int64_t cut = below(std::ssize(rest.lo));
      last = pieces.size() == 2 || rest.lo[cut] == rest.hi[cut] || below(2) == 0;
      if (!last) piece.bounds.hi[cut] = rest.lo[cut]++;
      Point order = rest.lo;
      std::iota(order.begin(), order.end(), 0);
      std::shuffle(order.begin(), order.end(), random_);
      std::int64_t stride = record;
      for (const std::int64_t d : order) {
        const bool backwards = below(5) == 0;
        piece.strides[d] = backwards ? -stride : stride;
        piece.offset -= static_cast<std::uint64_t>(piece.strides[d]) *
                        (backwards ? piece.bounds.hi : piece.bounds.lo)[d];
        stride *= piece.bounds.hi[d] - piece.bounds.lo[d] + 1 + below(2);
      }
      while (stride-- > 0) bytes.push_back(static_cast<std::byte>(random_()));
      pieces.push_back(piece);
    }
    return pieces;
  }

  /// Runs of fields share padded records.
  Array draw_array(const Rect& bounds, const std::vector<std::int64_t>& sizes) {
    Array array;
    for (std::size_t first = 0, end = 0; first < sizes.size(); first = end) {
      end = first + 1 + below(static_cast<std::int64_t>(sizes.size() - first));
      std::int64_t record = 0;
      for (std::size_t i = first; i < end; record += sizes[i++]) {
        record += below(4) / 3;
        array.groups.push_back({.fields = {{static_cast<std::uint64_t>(record), sizes[i]}}});
      }
      const std::vector<Piece> pieces = draw_pieces(bounds, record, array.bytes);
      for (std::size_t i = first; i < end; ++i) array.groups[i].pieces = pieces;
    }
    return array;
  }

  /// Draws transfers of one kind, in several moves, and compares each with a loop over its points.
  void check(Kind kind) {
    for (int round = 0; round < 150 && !HasFailure(); ++round) {
      SCOPED_TRACE(round);
      check_one(kind);
    }
  }

  Engine engine_{test::host_options()};

 private:
  void check_one(Kind kind) {
    const Rect bounds = draw_rect();
    const Rect target = kind == Kind::gather || kind == Kind::scatter ? draw_rect() : bounds;
    std::vector<std::int64_t> sizes(1 + below(5));
    for (std::int64_t& size : sizes) size = kind == Kind::reduction ? 2 : 2 + below(3) * below(3);
    Array from = draw_array(kind == Kind::gather ? target : bounds, sizes);
    Array to = draw_array(kind == Kind::scatter ? target : bounds, sizes);
    Array indices = draw_array(bounds, {8 * std::ssize(target.lo)});
    const Bytes value{std::byte{1}, std::byte{2}, std::byte{3}, std::byte{4}, std::byte{5},
                      std::byte{6}, std::byte{7}, std::byte{8}, std::byte{9}, std::byte{10}};

    std::vector<Point> points = points_in(box_of(bounds));
    const bool sparse = below(2) == 0;
    std::erase_if(points, [&](const Point& p) { return sparse && p != bounds.hi && below(2); });
    std::vector<Box> boxes;
    Bytes expected = to.bytes;
    const std::vector<Point> targets = points_in(box_of(target));
    for (const Point& point : points) {
      boxes.push_back(box_of({point, point}));
      const Point& index = targets[below(std::ssize(targets))];
      std::memcpy(&indices.bytes[indices.offset_of(point, 0)], index.data(), 8 * index.size());
      for (std::size_t f = 0; f < sizes.size(); ++f) {
        std::byte* written = &expected[to.offset_of(kind == Kind::scatter ? index : point, f)];
        const std::byte* read =
            &from.bytes[from.offset_of(kind == Kind::gather ? index : point, f)];
        if (kind == Kind::reduction) {
          mix(written, 0, read, 0, 1, &kMask);
        } else {
          std::memcpy(written, kind == Kind::fill ? &value[f] : read, sizes[f]);
        }
      }
    }

    const Domain domain = sparse ? Domain(boxes) : Domain(box_of(bounds));
    const auto side = [&](const Instance& instance, Kind indirect) {
      return kind == indirect ? view_of(instance) : view_of(instance, domain.bounds());
    };
    std::vector<Move> moves;
    for (std::size_t first = 0, end = 0; first < sizes.size(); first = end) {
      end = first + 1 + (kind == Kind::copy ? below(std::ssize(sizes) - first) : 0);
      Move move{.kind = kind, .to = side(to.fields(first, end), Kind::scatter)};
      if (kind == Kind::fill) move.value = std::span(value).subspan(first, sizes[first]);
      if (kind != Kind::fill) move.from = side(from.fields(first, end), Kind::gather);
      if (kind == Kind::reduction) move.with = mixing_;
      if (kind == Kind::gather || kind == Kind::scatter) {
        move.indices = view_of(indices.fields(0, 1), domain.bounds()).as(Scalar::int64);
      }
      moves.push_back(move);
      ASSERT_TRUE(can_join(moves[0], move));
    }
    const Transfer transfer = transfer_of(moves, domain);
    EXPECT_EQ(bytes_a_point(transfer.to.view()), std::reduce(sizes.begin(), sizes.end()));
    ASSERT_THAT(engine_.submit(transfer).wait(), IsOk());
    EXPECT_TRUE(to.bytes == expected);
  }

  /// A reduction of two bytes whose result depends on its state.
  static void mix(void* to, std::size_t to_stride, const void* from, std::size_t from_stride,
                  std::size_t count, const void* mask) {
    const auto at = [](const void* first, std::size_t offset) {
      return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(first) + offset);
    };
    for (std::size_t i = 0; i < 2 * count; ++i) {
      *at(to, i / 2 * to_stride + i % 2) ^= *at(from, i / 2 * from_stride + i % 2) & *at(mask, 0);
    }
  }

  static constexpr std::byte kMask{0x5b};
  Reduction mixing_ = reduction_of("mix", mix, &kMask, 2, 2);
  std::mt19937_64 random_{1};
};

TEST_F(TranslationTest, Copies) { check(Kind::copy); }
TEST_F(TranslationTest, Fills) { check(Kind::fill); }
TEST_F(TranslationTest, Reductions) { check(Kind::reduction); }
TEST_F(TranslationTest, Gathers) { check(Kind::gather); }
TEST_F(TranslationTest, Scatters) { check(Kind::scatter); }

Instance row_of(std::byte* address, std::vector<Rect> bounds, std::vector<Field> fields) {
  Instance instance{.base = {.address = address}, .groups = {{.fields = std::move(fields)}}};
  for (Rect& rect : bounds) instance.groups[0].pieces.push_back({std::move(rect), {4}});
  return instance;
}

TEST(RealmViews, EvenlySpacedFieldsAreOnePart) {
  std::vector<Field> fields;
  for (std::uint64_t i = 0; i < 1000; ++i) fields.push_back({i * 64, 4});
  const View view = view_of(row_of(nullptr, {{{0}, {9}}}, fields));
  EXPECT_EQ(view.layout().parts().size(), 1);
  EXPECT_EQ(view.layout().offset_of({2}, 999), 999 * 64 + 8);
}

TEST(RealmViews, RefusesWhatNoViewCanSay) {
  const auto status_of = [](std::vector<Rect> pieces, const Box& box) {
    return test::thrown_by([&] { view_of(row_of(nullptr, pieces, {{0, 4}}), box); });
  };
  EXPECT_THAT(status_of({{{0}, {9}}}, {{10}, {5}}), FailsWith(Code::invalid_argument, "none of"));
  EXPECT_THAT(status_of({{{0}, {5}}, {{5}, {9}}}, {{0}, {9}}),
              FailsWith(Code::invalid_argument, "overlap"));
  const Rect huge{{-2}, {std::numeric_limits<std::int64_t>::max()}};
  EXPECT_THROW(view_of(row_of(nullptr, {huge}, {{0, 4}})), Error);
  EXPECT_THAT(status_of({huge}, {{0}, {9}}), IsOk());
}

TEST(RealmMoves, JoinOnlyIfTheyDifferInFieldsAlone) {
  Bytes bytes(2);
  const auto field = [&](std::size_t array, std::uint64_t offset) {
    return view_of(row_of(&bytes[array], {{{0}, {9}}}, {{offset, 4}})).as(Scalar::int32);
  };
  const Move move{Kind::gather, field(0, 0), field(0, 0), field(0, 0)};
  EXPECT_TRUE(can_join(move, {Kind::gather, field(0, 40), field(0, 40), field(0, 0)}));
  EXPECT_FALSE(can_join(move, {Kind::scatter, field(0, 0), field(0, 0), field(0, 0)}));
  EXPECT_FALSE(can_join(move, {Kind::gather, field(1, 0), field(0, 0), field(0, 0)}));
  EXPECT_FALSE(can_join(move, {Kind::gather, field(0, 0), field(1, 0), field(0, 0)}));
  EXPECT_FALSE(can_join(move, {Kind::gather, field(0, 0), field(0, 0), field(0, 40)}));
  EXPECT_FALSE(can_join(move, {Kind::gather, move.from, move.to, move.indices, {}, sum<int>()}));
  EXPECT_FALSE(can_join(move, {Kind::gather, move.from, move.to, move.indices, {}, {}, true}));
}

}  // namespace
}  // namespace ferry::realm
