#include "tests/channels/fabric/peer.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

namespace ferry::test {

EngineOptions network_options(const std::string& provider) {
  return {
      .plugins = std::vector<std::string>(),
      .network = {{.provider = provider, .interface = "lo", .deadline = std::chrono::minutes(1)}}};
}

Peer::Peer(const EngineOptions& options) {
  const NetworkOptions network = options.network.value_or(NetworkOptions());
  std::vector<std::string> words{
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("ferry-test-peer"),
      network.provider, network.library, std::to_string(network.deadline.count()),
      std::to_string(network.message_bytes)};
  if (options.plugins) words.insert(words.end(), options.plugins->begin(), options.plugins->end());
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  // libfabric's sockets would otherwise stay open in it.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int error =
      posix_spawn(&process_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  socket_ = ends[0];
  if (error != 0) throw Error(Code::unsupported, "cannot start " + words[0]);
}

Peer::~Peer() {
  resume();
  end();
  close(socket_);
}

Answer Peer::ask(const Order& order, std::span<const std::byte> written,
                 std::span<std::byte> read) {
  const std::lock_guard guard(mutex_);
  Answer answer;
  if (!send_all(socket_, &order, sizeof order) ||
      !send_all(socket_, written.data(), written.size()) ||
      !receive_all(socket_, &answer, sizeof answer) ||
      !receive_all(socket_, read.data(), read.size())) {
    throw Error(Code::peer_error, "the second process has gone");
  }
  return answer;
}

void Peer::tell(const Order& order) {
  const std::lock_guard guard(mutex_);
  send_all(socket_, &order, sizeof order);
}

void Peer::write(std::uint64_t region, std::span<const std::byte> bytes) {
  ask({.verb = Order::Verb::write, .number = region, .count = bytes.size()}, bytes);
}

void Peer::read(std::uint64_t region, std::span<std::byte> bytes) {
  ask({.verb = Order::Verb::read, .number = region, .count = bytes.size()}, {}, bytes);
}

void Peer::pause() {
  if (process_ != 0 && ::kill(process_, SIGSTOP) == 0) waitpid(process_, nullptr, WUNTRACED);
}

void Peer::resume() {
  if (process_ != 0) ::kill(process_, SIGCONT);
}

void Peer::kill() {
  if (process_ != 0) ::kill(process_, SIGKILL);
  end();
}

int Peer::end() {
  int status = 0;
  shutdown(socket_, SHUT_WR);
  if (process_ != 0) waitpid(std::exchange(process_, 0), &status, 0);
  return status;
}

conformance::Place remote_place(Engine& engine, std::shared_ptr<Peer> peer, bool on_device,
                                Mapping mapping) {
  struct Held {
    Held(std::shared_ptr<Peer> its_peer, std::uint64_t its_number)
        : peer(std::move(its_peer)), number(its_number) {}
    ~Held() { peer->tell({.verb = Order::Verb::free, .number = number}); }

    std::shared_ptr<Peer> peer;
    std::uint64_t number;
  };
  return {on_device ? "remote-device" : "remote",
          [&engine, peer, on_device, mapping](std::size_t size, conformance::Random&) {
            const Answer made = peer->ask({.verb = Order::Verb::export_region,
                                           .count = size,
                                           .on_device = on_device,
                                           .mapping = mapping});
            Status(made.code, "the second process could not export a region").check();
            const auto held = std::make_shared<Held>(peer, made.number);
            Buffer theirs = network(engine).import_region(made.region);
            return conformance::Allocation{
                std::move(theirs),
                [held](std::span<const std::byte> all) { held->peer->write(held->number, all); },
                [held](std::span<std::byte> all) { held->peer->read(held->number, all); }};
          }};
}

}  // namespace ferry::test
