// The owner is this same program, started again, which then runs no tests.

#include "tests/channels/hip/owner.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <string>
#include <utility>

#include "ferry/ferry.h"

namespace ferry::test {
namespace {

constexpr const char* kWordsVariable = "FERRY_TEST_OWNED_WORDS";

template <class T>
bool send_all(int socket, const T* items, std::size_t count = 1) {
  const std::size_t size = count * sizeof(T);
  return send(socket, items, size, MSG_NOSIGNAL) == static_cast<ssize_t>(size);
}

template <class T>
bool receive_all(int socket, T* items, std::size_t count = 1) {
  const std::size_t size = count * sizeof(T);
  return recv(socket, items, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

void serve(std::int64_t count) {
  Engine engine({.devices = std::vector{0}, .plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}});
  std::vector<std::uint32_t> words(count);
  std::iota(words.begin(), words.end(), 0);
  const View on_host = view(words.data(), row_major(count));
  const Buffer owned = engine.allocate<std::uint32_t>(engine.device(0), row_major(count));
  engine.copy({.from = on_host, .to = owned}).wait().check();

  Ipc& ipc = *engine.extension<Ipc>();
  const std::size_t half = owned.size() / 2;
  const Owner::Offer offer{ipc.share(owned.data(), owned.size()).value(),
                           ipc.share(owned.data() + half, half).value()};
  send_all(STDIN_FILENO, &offer);
  for (Owner::Order order{}; receive_all(STDIN_FILENO, &order);) {
    if (order == Owner::Order::add_one) {
      engine.reduce({.from = constant(1U), .to = owned, .with = sum<std::uint32_t>()})
          .wait()
          .check();
    } else {
      engine.copy({.from = owned, .to = on_host}).wait().check();
      send_all(STDIN_FILENO, words.data(), words.size());
    }
  }
}

class Detour : public testing::Environment {
  void SetUp() override {
    if (const char* count = std::getenv(kWordsVariable)) {
      serve(std::stoll(count));
      std::_Exit(EXIT_SUCCESS);
    }
  }
};
const testing::Environment* const kDetour = testing::AddGlobalTestEnvironment(new Detour);

}  // namespace

Owner::Owner(std::int64_t words) : words_(words) {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  socket_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  std::string setting = std::string(kWordsVariable) + '=' + std::to_string(words);
  std::vector<char*> environment{setting.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const std::array<char*, 2> arguments{program.data()};
  EXPECT_EQ(posix_spawn(&process_, program.c_str(), &actions, nullptr, arguments.data(),
                        environment.data()),
            0);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  EXPECT_TRUE(receive_all(socket_, &offer_)) << "the owner could not share its memory";
}

std::vector<std::uint32_t> Owner::read() const {
  constexpr Order kOrder = Order::read;
  std::vector<std::uint32_t> words(words_);
  EXPECT_TRUE(send_all(socket_, &kOrder) && receive_all(socket_, words.data(), words.size()));
  return words;
}

void Owner::add_one() const {
  constexpr Order kOrder = Order::add_one;
  EXPECT_TRUE(send_all(socket_, &kOrder));
}

void Owner::end() {
  if (process_ == 0) return;
  close(socket_);
  int status = -1;
  waitpid(std::exchange(process_, 0), &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace ferry::test
