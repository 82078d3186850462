#include "channels/fabric/link/rendezvous.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace ferry::fabric {
namespace {

constexpr int kFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

void attach(decltype(&::connect) call, int socket, std::uint64_t engine, const char* purpose) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = name_after(engine).copy(address.sun_path + 1, 64);
  succeed(call(socket, reinterpret_cast<const sockaddr*>(&address),
               static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)),
          purpose);
}

/// One byte, with room for one descriptor.
struct Envelope {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
  msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
};

}  // namespace

std::string name_after(std::uint64_t number) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "ferry-%016" PRIx64, number);
  return text.data();
}

LocalSocket LocalSocket::make() {
  return LocalSocket(succeed(socket(AF_UNIX, SOCK_STREAM | kFlags, 0), "make a local socket"));
}

LocalSocket LocalSocket::listen(std::uint64_t engine) {
  LocalSocket made = make();
  attach(bind, made.number(), engine, "name a local socket");
  succeed(::listen(made.number(), SOMAXCONN), "listen on a local socket");
  return made;
}

LocalSocket LocalSocket::connect(std::uint64_t engine) {
  LocalSocket made = make();
  attach(::connect, made.number(), engine, "reach it on this machine");
  return made;
}

std::optional<LocalSocket> LocalSocket::accept() const {
  const int accepted = accept4(number(), nullptr, nullptr, kFlags);
  return accepted < 0 ? std::nullopt : std::optional(LocalSocket(accepted));
}

pid_t LocalSocket::peer() const {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  succeed(getsockopt(number(), SOL_SOCKET, SO_PEERCRED, &credentials, &size), "identify a peer");
  if (credentials.uid != geteuid()) throw Error(Code::peer_error, "it belongs to another user");
  return credentials.pid;
}

void LocalSocket::send_file(const Descriptor& file) const {
  Envelope envelope;
  cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  const int passed = file.number();
  std::memcpy(CMSG_DATA(header), &passed, sizeof passed);
  succeed(sendmsg(number(), &envelope.message, MSG_NOSIGNAL), "greet it");
}

std::optional<Descriptor> LocalSocket::receive_file() const {
  Envelope envelope;
  const ssize_t size = recvmsg(number(), &envelope.message, MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN) return {};
  const cmsghdr* header = size == 1 ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS) {
    throw Error(Code::peer_error, "it sent no greeting");
  }
  int passed = -1;
  std::memcpy(&passed, CMSG_DATA(header), sizeof passed);
  return Descriptor(passed);
}

void LocalSocket::ring() const noexcept { send(number(), "", 1, MSG_NOSIGNAL); }

void LocalSocket::hang_up() const noexcept { shutdown(number(), SHUT_WR); }

bool LocalSocket::answer() const noexcept {
  std::array<char, 256> rings;
  const ssize_t size = recv(number(), rings.data(), rings.size(), 0);
  return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace ferry::fabric
