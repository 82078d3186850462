#include "harness/support/child.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

namespace ferry::harness {
namespace {

using Clock = std::chrono::steady_clock;

/// How long a process gets to tidy up, once it has been asked to end.
constexpr Seconds kGrace{10};
constexpr int kCannotStart = 127;
constexpr std::size_t kMostOutput = std::size_t{1} << 20;

/// Runs after `fork`, so it may call only what is safe in a signal handler.
[[noreturn]] void become(char* const* arguments, int socket, pid_t parent) {
  // Not SIGKILL: libfabric and MPI remove their shared memory on the way out.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() == parent && dup2(socket, STDIN_FILENO) >= 0 && dup2(socket, STDOUT_FILENO) >= 0) {
    execv(arguments[0], arguments);
  }
  _exit(kCannotStart);
}

}  // namespace

void send_all(int socket, std::span<const std::byte> bytes) {
  move_all(bytes.size(), "write to the other process", [&](std::size_t done) {
    return send(socket, &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
  });
}

void receive_all(int socket, std::span<std::byte> bytes) {
  move_all(bytes.size(), "read from the other process",
           [&](std::size_t done) { return recv(socket, &bytes[done], bytes.size() - done, 0); });
}

Child::Child(const std::vector<std::string>& command, Seconds patience) : patience_(patience) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket");
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  const timeval limit{.tv_sec = static_cast<time_t>(patience.count()), .tv_usec = 0};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    checked(setsockopt(socket(), SOL_SOCKET, option, &limit, sizeof limit), "set a deadline");
  }

  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) {
    arguments[i] = const_cast<char*>(command[i].c_str());
  }
  const pid_t parent = getpid();
  id_ = checked(fork(), "start a process");
  if (id_ == 0) become(arguments.data(), theirs.number(), parent);
}

Child::~Child() {
  shutdown(socket(), SHUT_RDWR);
  if (!wait(kGrace)) end();
}

std::string Child::output() {
  const auto deadline = Clock::now() + patience_;
  std::string text;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 1; count > 0;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd wanted{.fd = socket(), .events = POLLIN, .revents = 0};
    if (left.count() <= 0 || poll(&wanted, 1, static_cast<int>(left.count())) == 0) break;
    count = read(socket(), chunk.data(), chunk.size());
    if (count > 0 && text.size() < kMostOutput) text.append(chunk.data(), count);
  }
  if (!wait(deadline - Clock::now())) {
    end();
    throw Error(Code::peer_error, fmt::format("no result in {:.0f} s", patience_.count()));
  }
  if (WIFSIGNALED(*status_)) {
    throw Error(Code::peer_error, fmt::format("ended by signal {}", WTERMSIG(*status_)));
  }
  if (WEXITSTATUS(*status_) != 0) {
    throw Error(Code::peer_error, fmt::format("exited with {}", WEXITSTATUS(*status_)));
  }
  return text;
}

bool Child::wait(Seconds time) {
  const auto deadline = Clock::now() + time;
  while (!status_) {
    if (int status = 0; waitpid(id_, &status, WNOHANG) != 0) {
      status_ = status;
    } else if (Clock::now() >= deadline) {
      return false;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  return true;
}

void Child::end() {
  for (const int signal : {SIGTERM, SIGKILL}) {
    kill(id_, signal);
    if (wait(kGrace)) return;
  }
}

}  // namespace ferry::harness
