#include "harness/memory/partner.h"

#include <sys/socket.h>

#include <algorithm>
#include <deque>

#include "ferry/network.h"

namespace ferry::harness {
namespace {

constexpr Seconds kPatience{300};
constexpr std::int64_t kChunkBytes = std::int64_t{1} << 20;

enum class Verb : std::int64_t { allocate_on_host, allocate_on_device, read, write };

/// The bytes of a write follow it. It is answered by a handle, by the bytes read, or by itself.
struct Request {
  Verb verb = Verb::read;
  std::int64_t store = 0;
  std::int64_t offset = 0;
  std::int64_t size = 0;
};

template <class T>
void send_value(int socket, const T& value) {
  send_all(socket, std::as_bytes(std::span(&value, 1)));
}

template <class T>
T receive_value(int socket) {
  T value;
  receive_all(socket, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

class RemoteStore final : public Store {
 public:
  RemoteStore(Buffer imported, int socket, std::int64_t number) : socket_(socket), number_(number) {
    buffer_ = std::move(imported);
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) override {
    send_value(socket_, Request{Verb::read, number_, offset, std::ssize(bytes)});
    receive_all(socket_, bytes);
  }
  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    send_value(socket_, Request{Verb::write, number_, offset, std::ssize(bytes)});
    send_all(socket_, bytes);
    receive_value<Request>(socket_);
  }

 private:
  int socket_;
  std::int64_t number_;
};

std::vector<std::string> serve_command(const Setup& setup) {
  std::vector<std::string> command{own_program(), "serve", "--provider", setup.provider};
  if (setup.no_ipc) command.emplace_back("--no-ipc");
  for (const std::string& plugin : setup.plugins) {
    command.insert(command.end(), {"--plugin", plugin});
  }
  return command;
}

void move_bytes(int socket, const Request& request, Store& store) {
  std::vector<std::byte> chunk(kChunkBytes);
  for (std::int64_t done = 0; done < request.size; done += kChunkBytes) {
    const auto part = std::span(chunk).first(std::min(kChunkBytes, request.size - done));
    if (request.verb == Verb::read) {
      store.read(request.offset + done, part);
      send_all(socket, part);
    } else {
      receive_all(socket, part);
      store.write(request.offset + done, part);
    }
  }
  if (request.verb == Verb::write) send_value(socket, request);
}

}  // namespace

Partner::Partner(const Machine& machine)
    : machine_(machine), child_(serve_command(machine.setup()), kPatience) {}

std::unique_ptr<Store> Partner::allocate(Place place, std::int64_t size) {
  const int socket = child_.socket();
  const Verb verb = place == Place::remote ? Verb::allocate_on_host : Verb::allocate_on_device;
  send_value(socket, Request{.verb = verb, .size = size});
  Buffer imported = network(machine_.engine()).import_region(receive_value<RegionHandle>(socket));
  return std::make_unique<RemoteStore>(std::move(imported), socket, stores_++);
}

void serve_partner(const Machine& machine) {
  constexpr int kSocket = STDIN_FILENO;
  Network& peers = network(machine.engine());
  const Mapping mapping = machine.setup().no_ipc ? Mapping::forbidden : Mapping::allowed;
  std::deque<LocalStore> stores;
  std::deque<Export> exports;
  for (char next = 0; checked(recv(kSocket, &next, 1, MSG_PEEK), "read standard input") > 0;) {
    const auto request = receive_value<Request>(kSocket);
    if (request.verb == Verb::read || request.verb == Verb::write) {
      move_bytes(kSocket, request, stores.at(request.store));
      continue;
    }
    const Place place = request.verb == Verb::allocate_on_host ? Place::host : Place::device;
    const Buffer& buffer = stores.emplace_back(machine, place, request.size).buffer();
    exports.push_back(peers.export_region(buffer, Access::read_write, mapping));
    send_value(kSocket, exports.back().handle());
  }
}

}  // namespace ferry::harness
