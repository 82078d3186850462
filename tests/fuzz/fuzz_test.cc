// A short, seeded run of each target, with no feedback and so no need of libFuzzer. FERRY_CASES
// sets how many inputs each gets, and FERRY_SEED the first seed.

#include <gtest/gtest.h>

#include <string_view>

#include "tests/conformance/suite.h"
#include "tests/fuzz/target.h"

namespace ferry::fuzz {

static std::ostream& operator<<(std::ostream& out, const Target& target) {
  return out << target.name;
}

namespace {

using conformance::Random;
using namespace std::string_view_literals;

/// Numbers at the edge of a type, as text and as varints.
constexpr std::array kTokens{"0"sv,
                             "-"sv,
                             "4294967296"sv,
                             "9223372036854775807"sv,
                             "1e308"sv,
                             ",1"sv,
                             "\xff\xff\xff\xff\x0f"sv,
                             "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"sv,
                             "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01"sv,
                             "\x80\x80\x80\x80\x80\x80\x80\x80\x20"sv};

void mutate(Input& input, const Input& other, Random& random) {
  const auto at = input.begin() + random.between(0, std::ssize(input));
  const auto past = at + std::min(random.pick<std::ptrdiff_t>({0, 1, 1, 8}), input.end() - at);
  const auto replace = [&](std::span<const std::byte> bytes) {
    input.insert(input.erase(at, past), bytes.begin(), bytes.end());
  };
  const std::size_t kind = random.below(6);
  if (kind == 0) return replace(std::as_bytes(std::span(kTokens.at(random.below(kTokens.size())))));
  if (kind == 1) {
    const auto rest = std::span(other).subspan(random.below(other.size()));
    return replace(rest.first(std::min(rest.size(), random.below(24))));
  }
  if (at == input.end()) return;
  const auto old = std::to_integer<std::int64_t>(*at);
  *at = static_cast<std::byte>(kind == 2   ? random.between(0, 255)
                               : kind == 3 ? old ^ 1 << random.below(8)
                                           : old + random.between(-2, 2));
}

class Fuzz : public testing::TestWithParam<Target> {};

TEST_P(Fuzz, MutatedInputIsHandledOrRefused) {
  const std::vector<Input> examples = GetParam().examples();
  const conformance::Seeds seeds = conformance::Seeds{0, 10'000}.or_environment();
  std::uint64_t accepted = 0;
  for (std::uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    Random random(seed);
    Input input = examples[random.below(examples.size())];
    for (int left = random.pick({1, 1, 2, 3, 8}); left > 0; --left) {
      mutate(input, examples[random.below(examples.size())], random);
    }
    // A copy has no spare capacity, so a read past its end shows.
    ASSERT_NO_THROW(accepted += GetParam().run(Input(input)) ? 1 : 0) << "FERRY_SEED=" << seed;
  }
  RecordProperty("accepted", std::to_string(accepted));
  // If nearly all were refused, the run would show little.
  EXPECT_GE(accepted, seeds.count / 50);
}

INSTANTIATE_TEST_SUITE_P(, Fuzz, testing::ValuesIn(targets()), testing::PrintToStringParamName());

}  // namespace
}  // namespace ferry::fuzz
