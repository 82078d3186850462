#pragma once

#include <chrono>
#include <cstdint>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "ferry/ferry.h"
#include "tests/channels/fabric/peer.h"
#include "tests/support/statuses.h"

namespace ferry::test {

using namespace std::chrono_literals;
using Words = std::vector<std::uint64_t>;

/// Longer than anything here takes on a busy machine.
inline constexpr std::chrono::seconds kPatience{60};

inline Words numbered(std::int64_t count, std::uint64_t first = 1) {
  Words words(static_cast<std::size_t>(count));
  std::iota(words.begin(), words.end(), first);
  return words;
}

template <class List>
View all_of(List& words) {
  return view(words.data(), row_major(words.size()));
}

/// A buffer as a 1-D array of words.
inline View words_of(const Buffer& buffer) {
  return buffer.view<std::uint64_t>(row_major(buffer.size() / 8));
}

/// Every second word of a buffer, which only its owner's engine can unpack.
inline View even_words_of(const Buffer& buffer) {
  const auto count = static_cast<std::int64_t>(buffer.size() / 16);
  return buffer.view(Layout::strided(Box::of({count}), 8, {16}), 0, Scalar::uint64);
}

inline Status outcome(const Event& event) {
  return event.wait_for(kPatience).value_or(Status(Code::user_error, "it never completed"));
}

inline bool eventually(auto holds) {
  const auto end = std::chrono::steady_clock::now() + kPatience;
  while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(1ms);
  return holds();
}

inline std::uint64_t fabric_commands(const Engine& engine) {
  for (const ChannelReport& channel : engine.channels()) {
    if (channel.name == "fabric") return channel.commands;
  }
  return 0;
}

/// Words that one engine exports, and another imports.
struct Shared {
  Shared(Engine& owner, Engine& client, Words given, Access access = Access::read_write)
      : words(std::move(given)),
        open(network(owner).export_region(words.data(), 8 * words.size(), {}, access)),
        imported(network(client).import_region(open.handle())) {}

  Words words;
  Export open;
  Buffer imported;
};

/// A test for each provider.
class OnProvider : public testing::TestWithParam<std::string> {
 protected:
  static EngineOptions options(std::chrono::milliseconds deadline = kPatience) {
    EngineOptions made = network_options(GetParam());
    if (made.network) made.network->deadline = deadline;
    return made;
  }
};

#define FERRY_ON_BOTH_PROVIDERS(suite)                             \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("tcp", "shm"), \
                           [](const auto& given) { return given.param; })

}  // namespace ferry::test
