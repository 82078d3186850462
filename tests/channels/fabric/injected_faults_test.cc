// A libfabric that fails, garbles, and makes the demands of other providers.

#include <dlfcn.h>
#include <netinet/in.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>

#include <cstring>
#include <filesystem>
#include <functional>

#include "tests/channels/fabric/faults.h"
#include "tests/channels/fabric/fixture.h"

namespace ferry::test {
namespace {

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

class Faulty : public OnProvider {
 protected:
  void TearDown() override {
    faults() = {};
    EXPECT_EQ(tallies().open_objects, 0);
    EXPECT_EQ(tallies().breaches, 0);
  }

  static void* find(const char* name) { return dlsym(dlopen(kFaultyLibrary, RTLD_NOW), name); }
  static Faults& faults() {
    return *reinterpret_cast<decltype(&ferry_test_faults)>(find("ferry_test_faults"))();
  }
  static Tallies& tallies() {
    return *reinterpret_cast<decltype(&ferry_test_tallies)>(find("ferry_test_tallies"))();
  }
  static EngineOptions faulty(std::chrono::milliseconds deadline = kPatience) {
    EngineOptions made = options(deadline);
    if (made.network) made.network->library = kFaultyLibrary;
    return made;
  }

  /// Transfers of every way. Each completes once, and one that succeeds is exact.
  static bool exercise(Engine& owner, Engine& client) {
    constexpr std::int64_t kWords = 1 << 14;
    Shared far(owner, client, Words(4 * kWords));
    const Counter arrived = network(owner).export_counter();
    const View evens = even_words_of(far.imported);
    const Words source = numbered(kWords);
    Words got(kWords, 1);
    const std::array events{
        client.copy({.from = all_of(source), .to = words_of(far.imported).slice({0, kWords})}),
        client.reduce({.from = all_of(source),
                       .to = evens.slice({kWords / 2, 3 * kWords / 2}),
                       .with = sum<std::uint64_t>(),
                       .arrival = network(client).import_counter(arrived.handle())}),
        client.copy(
            {.from = words_of(far.imported).slice({3 * kWords, 4 * kWords}), .to = all_of(got)})};
    const auto completions = std::make_shared<std::atomic<std::size_t>>(0);
    std::vector<Status> outcomes;
    for (const Event& event : events) {
      event.then([completions](const Status&) { ++*completions; });
      outcomes.push_back(outcome(event));
      EXPECT_NE(outcomes.back().code(), Code::user_error);
    }
    EXPECT_TRUE(eventually([&] { return *completions == events.size(); }));
    EXPECT_THAT(outcome(far.open.revoke()), IsOk());

    EXPECT_TRUE(!outcomes[0].ok() ||
                std::ranges::equal(source, std::span(far.words).first(kWords)));
    const std::uint64_t added = far.words[3 * kWords - 2];
    EXPECT_TRUE(added == kWords || (added == 0 && !outcomes[1].ok())) << added;
    EXPECT_TRUE(!outcomes[2].ok() || std::ranges::max(got) == 0);
    return std::ranges::all_of(outcomes, &Status::ok);
  }
};
FERRY_ON_BOTH_PROVIDERS(Faulty);

TEST_P(Faulty, AnyCallMayFailAtEitherEnd) {
  constexpr std::chrono::milliseconds kDeadline{400};
  Engine sound(options(kDeadline));
  {
    Engine warm(faulty());
    exercise(sound, warm);
  }
  for (const bool at_owner : {false, true}) {
    for (const std::string_view call :
         {"getinfo", "dupinfo", "fabric", "domain", "av_open", "cq_open", "endpoint", "bind",
          "control", "getname", "av_insert", "mr_reg", "recv", "send", "rma", "cq_read",
          "completion", "trywait"}) {
      bool reached = true;
      for (int skipped = 0; skipped < 4 && reached; skipped = 2 * skipped + 1) {
        SCOPED_TRACE(std::string(call) + " after " + std::to_string(skipped) +
                     (at_owner ? " at the owner" : " at the client"));
        std::atomic<int> left = skipped;
        faults().before = [&](std::string_view name) {
          return name == call && left-- == 0 ? -FI_EIO : 0;
        };
        std::optional<Engine> engine;
        const Status refusal = thrown_by([&] {
          engine.emplace(faulty(kDeadline));
          at_owner ? exercise(*engine, sound) : exercise(sound, *engine);
        });
        reached = left.exchange(-1) < 0;
        EXPECT_NE(refusal.code(), Code::invalid_argument) << refusal.message();
        // The next session is sound, unless a busy machine has it miss the short deadline too.
        EXPECT_TRUE(!engine || eventually([&, done = false]() mutable {
          return done = done || (at_owner ? exercise(*engine, sound) : exercise(sound, *engine));
        }));
        engine.reset();
        // An endpoint that could not be enabled cannot be closed, and holds on to what made it.
        EXPECT_LE(tallies().open_objects.exchange(0), call == "bind" || call == "control" ? 5 : 0);
      }
    }
  }
}

TEST_P(Faulty, AProviderThatIsOftenBusyOnlyDelays) {
  std::atomic<unsigned> calls = 0;
  faults().before = [&](std::string_view call) {
    return (call == "send" || call == "rma") && ++calls % 3 != 0 ? -FI_EAGAIN : 0;
  };
  { const Engine first(faulty()); }  // The library may keep some for good.
  const std::ptrdiff_t before = open_descriptors();
  {
    Engine owner(faulty());
    Engine client(faulty());
    EXPECT_TRUE(exercise(owner, client));
  }
  EXPECT_EQ(open_descriptors(), before);
}

TEST_P(Faulty, AMalformedMessageFailsItsSenderAlone) {
  Engine owner(options());
  Engine bystander(options());
  std::atomic<int> garble = -1;
  // A record starts with its size and its kind, after the header of a network's frame.
  const std::size_t start = GetParam() == "shm" ? 0 : 24;
  faults().tamper = [&](std::span<std::byte> message) {
    const int at = garble.exchange(-1);
    if (at >= 0) message[start + at] = std::byte{0x7f};
  };
  Engine client(faulty());
  for (const int at : {3, 4, 9}) {
    Shared far(owner, client, Words(4));
    const Transfer fill{.from = constant(1UL), .to = even_words_of(far.imported)};
    ASSERT_THAT(outcome(client.fill(fill)), IsOk());
    garble = at;
    EXPECT_THAT(outcome(client.fill(fill)), FailsWith(Code::peer_error, "given up"));
    EXPECT_EQ(far.words, (Words{1, 0, 1, 0}));
    EXPECT_TRUE(exercise(owner, bystander));
  }
}

TEST_P(Faulty, AGreetingWithABadAddressSpoilsNoLaterOne) {
  if (GetParam() == "shm") GTEST_SKIP() << "its greetings hold no address";
  Engine owner(options());
  faults().tamper = [](std::span<std::byte> hello) {
    // It ends with the address, which starts with its family. No family has this number.
    hello[hello.size() - sizeof(sockaddr_in)] = std::byte{0xf0};
  };
  Engine stranger(faulty(200ms));
  const Shared far(owner, stranger, Words(1));
  EXPECT_THAT(outcome(stranger.fill({.from = constant(1UL), .to = words_of(far.imported)})),
              FailsWith(Code::peer_error, "silent"));
  Engine client(options());
  EXPECT_TRUE(exercise(owner, client));
}

// libfabric#9324. Without virtual addresses, shm also makes no direct copies.
TEST_P(Faulty, EveryModeOfRegistrationIsObeyed) {
  const std::array<std::function<int(int)>, 3> offers{
      nullptr, [](int modes) { return modes & ~FI_MR_VIRT_ADDR; }, [](int) { return FI_MR_BASIC; }};
  for (const std::function<int(int)>& offer : offers) {
    faults() = {.offer = offer, .claims_devices = true};
    if (!offer) faults().demands = GetParam() == "shm" ? FI_MR_LOCAL : FI_MR_LOCAL | FI_MR_ENDPOINT;
    Engine owner(faulty());
    Engine client(faulty());
    const Shared first(owner, client, Words(1 << 17));
    const Shared second(owner, client, Words(1 << 17));
    const std::vector ones(8192, std::byte{1});
    ASSERT_THAT(
        outcome(client.copy({.from = all_of(ones), .to = second.imported.slice({132, 8324})})),
        IsOk());
    Words expected(1 << 17);
    EXPECT_TRUE(first.words == expected);
    std::memset(reinterpret_cast<char*>(expected.data()) + 132, 1, 8192);
    EXPECT_TRUE(second.words == expected);
    EXPECT_TRUE(exercise(owner, client));
  }
}

TEST_P(Faulty, AnIdleEngineHardlyPolls) {
  std::atomic<int> polls = 0;
  faults().before = [&](std::string_view call) {
    polls += call == "cq_read" ? 1 : 0;
    return 0;
  };
  Engine owner(faulty());
  Engine client(faulty());
  ASSERT_TRUE(exercise(owner, client));
  EXPECT_TRUE(eventually([&, quiet = false]() mutable {
    polls = 0;
    std::this_thread::sleep_for(100ms);
    return quiet = quiet || polls < 50;
  }));
}

}  // namespace
}  // namespace ferry::test
