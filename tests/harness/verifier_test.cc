#include "harness/check/verifier.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "tests/harness/cases.h"

namespace ferry::harness {
namespace {

using testing::HasSubstr;
using testing::Optional;

/// Stands in for the engine, given the first byte of each array and the value of a fill.
using Mover = std::function<void(std::byte* to, std::byte* from, std::span<const std::byte> value)>;

std::optional<std::string> verdict(const std::string& keys, const Mover& mover,
                                   Links::Slots slots = Links::Slots::shared) {
  const Case spec = case_with(keys);
  const Geometry geometry(spec);
  const Indices indices = draw_indices(geometry);
  const Links links(geometry, slots);
  std::vector<std::byte> from(links.size(Role::source));
  std::vector<std::byte> to(links.size(Role::destination));
  std::vector<std::byte> list(links.size(Role::indices));
  std::vector<std::byte> from_image = from;
  std::vector<std::byte> to_image = to;
  Team team;
  return Verifier(geometry, indices, {from_image, to_image}, team)
      .verify(links, {{from, team}, {to, team}, {list, team}}, [&](auto value) {
        mover(&to[geometry.destination.start()], &from[geometry.source.start()], value);
      });
}

/// Transposes 3 x 2 elements of 2 bytes into columns of 4, then spoils what `spoil` does.
std::optional<std::string> transposed(const std::function<void(std::byte*, std::byte*)>& spoil) {
  return verdict(R"("fields": [2], "extents": [3, 2],
                    "dst": {"lo": [0, -1], "extents": [3, 4], "order": [1, 0]})",
                 [&](std::byte* to, std::byte* from, auto /*value*/) {
                   for (int x = 0; x < 3; ++x) {
                     for (int y = 0; y < 2; ++y) {
                       std::memcpy(to + 2 * (4 * x + y + 1), from + 2 * (3 * y + x), 2);
                     }
                   }
                   spoil(to, from);
                 });
}

TEST(Verifier, PassesARightResult) {
  EXPECT_EQ(transposed([](auto, auto) {}), std::nullopt);
}

TEST(Verifier, CatchesAnyOneWrongByteInDataPaddingOrGuards) {
  for (const int offset : {-4096, -1, 0, 1, 2, 5, 6, 10, 21, 23, 24, 24 + 4095}) {
    EXPECT_THAT(
        transposed([&](std::byte* to, auto) { to[offset] ^= std::byte{1}; }),
        Optional(HasSubstr("destination: 1; the first, at offset " + std::to_string(offset))));
  }
}

TEST(Verifier, CatchesAChangedSource) {
  EXPECT_THAT(transposed([](auto, std::byte* from) { from[3] ^= std::byte{1}; }),
              Optional(HasSubstr("source: 1")));
}

TEST(Verifier, CatchesAWrongByteFarIntoALargeArray) {
  EXPECT_THAT(verdict(R"("fields": [1], "extents": [3000001])",
                      [](std::byte* to, std::byte* from, auto) {
                        std::memcpy(to, from, 3000001);
                        to[1600000] ^= std::byte{1};
                        to[3000000] ^= std::byte{1};
                      }),
              Optional(HasSubstr("2; the first, at offset 1600000")));
}

TEST(Verifier, CatchesEveryOperationLeftUndone) {
  for (const std::string op :
       {R"("copy")", R"("fill")", R"("reduce")", R"("gather", "target": [9])",
        R"("scatter", "target": [9])", R"("scatter_add", "target": [9])",
        R"("gather_ranges", "target": [9], "max_length": 3)"}) {
    EXPECT_NE(verdict(R"("fields": [8], "extents": [5], "op": )" + op, [](auto, auto, auto) {}),
              std::nullopt)
        << op;
  }
}

TEST(Verifier, FillsEachFieldWithItsPartOfTheValue) {
  EXPECT_EQ(verdict(R"("op": "fill", "fields": [1, 2], "extents": [2])",
                    [](std::byte* to, auto, std::span<const std::byte> value) {
                      for (const int part : {0, 0, 1, 2, 1, 2}) *to++ = value[part];
                    }),
            std::nullopt);
}

TEST(Verifier, WantsASumAddedOnce) {
  const auto add = [](int times) {
    return verdict(R"("op": "reduce", "fields": [16], "extents": [2])", [&](std::byte* to,
                                                                            std::byte* from, auto) {
      for (int i = 0; i < 4; ++i) {
        reinterpret_cast<double*>(to)[i] += times * reinterpret_cast<double*>(from)[i];
      }
    });
  };
  EXPECT_EQ(add(1), std::nullopt);
  EXPECT_NE(add(2), std::nullopt);
}

TEST(Verifier, WantsTheLastOfEqualScatterIndicesToWin) {
  const auto keep = [](int point) {
    return verdict(
        R"("op": "scatter", "fields": [4], "extents": [3], "target": [1], "indices": "repeated")",
        [&](std::byte* to, std::byte* from, auto) { std::memcpy(to, from + 4 * point, 4); });
  };
  EXPECT_EQ(keep(2), std::nullopt);
  EXPECT_NE(keep(0), std::nullopt);
}

TEST(Verifier, CatchesASkippedLinkOfAChain) {
  constexpr int kSlot = 3 * kGuardBytes;
  const auto chain = [](bool skip) {
    return verdict(R"("fields": [1], "extents": [16], "requests": "chain", "chain_length": 3)",
                   [&](std::byte* to, std::byte* from, auto) {
                     std::memcpy(to, from, 16);
                     if (!skip) std::memcpy(from + kSlot, to, 16);
                     std::memcpy(to + kSlot, from + kSlot, 16);
                   },
                   Links::Slots::distinct);
  };
  EXPECT_EQ(chain(false), std::nullopt);
  EXPECT_THAT(chain(true), Optional(HasSubstr("of array 1")));
}

template <class Number>
void expect_random_normal_numbers() {
  std::vector<Number> numbers(8192);
  Pattern{.content = Content::numbers}.paint(std::as_writable_bytes(std::span(numbers)), 0);
  EXPECT_TRUE(std::ranges::all_of(numbers, [](Number n) { return std::isnormal(n); }));
  EXPECT_GT(std::set(numbers.begin(), numbers.end()).size(), 8000U);
}

TEST(Pattern, NumbersAreRandomAndSurviveArithmetic) {
  expect_random_normal_numbers<float>();
  expect_random_normal_numbers<double>();
}

}  // namespace
}  // namespace ferry::harness
