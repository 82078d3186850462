// The pure functions that read what a peer sends.

#include "channels/fabric/wire/recipe.h"
#include "tests/support/statuses.h"

namespace ferry::fabric {
namespace {

using test::FailsWith;
using test::IsOk;
using test::thrown_by;

std::optional<Interpretation> interpret(const Recipe& recipe, std::int64_t payload_bytes,
                                        Bytes places = {}) {
  return fabric::interpret({.payload_bytes = payload_bytes, .recipe = encoded(recipe)}, places, {},
                           [](const std::string&) { return nullptr; });
}

TEST(Wire, RecordsSurviveAnyCutting) {
  const ByteVector payload(300, std::byte{7});
  ByteVector stream;
  for (std::uint64_t request = 0; request < 20; ++request) {
    append(stream,
           Move{.request = request, .offset = -5, .payload_bytes = 300, .payload = payload});
    append(stream, Ping{});
  }
  for (const std::size_t step : {1, 3, 64, 1000, 100'000}) {
    RecordParser parser;
    ByteVector again;
    for (std::size_t at = 0; at < stream.size(); at += step) {
      parser.feed(Bytes(stream).subspan(at, std::min(step, stream.size() - at)),
                  [&](const Record& record) { append(again, record); });
    }
    EXPECT_EQ(again, stream);
  }
}

TEST(Wire, APeersTextLosesItsControlCharacters) {
  EXPECT_EQ(Reader(encoded(std::string("a\x1b[2J\n"))).read<std::string>(), "a?[2J?");
}

TEST(Wire, AHandleOfAnotherVersionSaysSo) {
  RegionHandle handle = seal(RegionTicket{.size = 9});
  EXPECT_EQ(unseal(handle).size, 9);
  handle.bytes[1] = std::byte{99};
  const std::uint32_t sum = digest(Bytes(handle.bytes).first(handle.bytes.size() - 4));
  std::memcpy(&handle.bytes[handle.bytes.size() - 4], &sum, 4);
  EXPECT_THAT(thrown_by([&] { unseal(handle); }), FailsWith(Code::invalid_argument, "version 99"));
}

TEST(Wire, TheReachOfARecipeIsExact) {
  const auto reach = [](const std::optional<Interpretation>& made) {
    return made ? std::pair(made->reach.begin, made->reach.end) : std::pair(0L, 0L);
  };
  EXPECT_EQ(reach(interpret({.element = 4, .loops = {{3, 4, -100}, {2, 12, 8}}}, 24)),
            std::pair(-200L, 12L));
  const std::array<std::uint32_t, 2> indices{9, 2};
  EXPECT_EQ(reach(interpret({.element = 8, .points = {2, 8, 16}, .index_bytes = 4}, 16,
                            std::as_bytes(std::span(indices)))),
            std::pair(0L, 152L));
  const BoxList list{.rank = 1, .words = {10, 2, 50, 3}, .starts = {0, 2, 5}, .reach = {53}};
  const Points points{4, std::make_shared<BoxList>(list), 1, {0}};
  const Recipe boxed{.element = 8, .points = {4, 8, 0}, .boxes = {{.order = {0}, .strides = {8}}}};
  EXPECT_EQ(reach(interpret(boxed, 32, encode_boxes(points))), std::pair(88L, 424L));
  EXPECT_FALSE(interpret(boxed, 32));
}

TEST(Wire, RecipesThatOverflowAreMalformed) {
  const std::array<std::uint64_t, 1> far_index{UINT64_MAX};
  const std::vector<std::pair<Recipe, Bytes>> bad{
      {{.element = 0}, {}},
      {{.element = 9}, {}},
      {{.element = 8, .packed_offset = INT64_MAX}, {}},
      {{.element = 8, .loops = {{2, -8, 8}}}, {}},
      {{.element = 8, .loops = {{-1, 0, 8}, {-1, 0, 8}}}, {}},
      {{.element = 8, .loops = {{1L << 61, 0, 0}}}, {}},
      {{.element = 8, .loops = {{5, 0, 1L << 62}}}, {}},
      {{.element = 8, .loops = {{2, 0, INT64_MIN}}}, {}},
      {{.element = 8, .points = {1, 0, 8}, .index_bytes = 8}, std::as_bytes(std::span(far_index))},
      {{.element = 8, .reduction = {{.built_in = Operator{99}, .from_size = 8}}}, {}}};
  EXPECT_THAT(thrown_by([] { interpret({.element = 8}, 8); }), IsOk());
  for (const auto& each : bad) {
    EXPECT_EQ(thrown_by([&] { interpret(each.first, 8, each.second); }).code(), Code::peer_error)
        << &each - bad.data();
  }
}

}  // namespace
}  // namespace ferry::fabric
