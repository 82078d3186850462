// The second process of the network's tests. Its one thread sleeps between orders, so whatever it
// serves, its engine serves.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <list>
#include <map>
#include <optional>
#include <string>

#include "tests/channels/fabric/orders.h"
#include "tests/conformance/combiners.h"
#include "tests/conformance/place.h"

namespace ferry::test {
namespace {

class Server {
 public:
  explicit Server(EngineOptions options) : engine_(std::move(options)) {
    for (const conformance::Combiner& combiner : conformance::host_combiners()) {
      network(engine_).accept_reduction(combiner.reduction);
    }
  }

  void serve() {
    for (Order order; receive_all(STDIN_FILENO, &order, sizeof order);) {
      Answer answer;
      bytes_.clear();
      try {
        obey(order, answer);
      } catch (const Error& error) {
        answer.code = error.code();
      }
      if (order.verb != Order::Verb::free) send_all(STDIN_FILENO, &answer, sizeof answer);
      if (order.verb == Order::Verb::read) send_all(STDIN_FILENO, bytes_.data(), bytes_.size());
      if (order.verb == Order::Verb::put_for_ever) put_for_ever(order);
    }
  }

 private:
  struct Offer {
    conformance::Allocation allocation;
    Export exported;
  };

  void obey(const Order& order, Answer& answer) {
    Network& net = network(engine_);
    answer.number = ++numbers_;
    switch (order.verb) {
      case Order::Verb::export_region: return export_region(order, answer);
      case Order::Verb::write:
        bytes_.resize(order.count);
        receive_all(STDIN_FILENO, bytes_.data(), bytes_.size());
        return offers_.at(order.number).allocation.write(bytes_);
      case Order::Verb::read:
        bytes_.resize(order.count);
        return offers_.at(order.number).allocation.read(bytes_);
      case Order::Verb::revoke: return offers_.at(order.number).exported.revoke().wait().check();
      case Order::Verb::free: return free(order.number);
      case Order::Verb::export_counter:
        answer.counter = counters_.emplace(numbers_, net.export_counter()).first->second.handle();
        return;
      case Order::Verb::await_counter:
        return counters_.at(order.number).reached(order.count).wait().check();
      case Order::Verb::put_for_ever: return;
      case Order::Verb::arrive:
        for (std::uint64_t i = 0; i < order.count; ++i) {
          engine_.submit({.arrival = net.import_counter(order.counter)}).wait().check();
        }
        return;
      case Order::Verb::address: answer.address = net.address(); return;
    }
  }

  void export_region(const Order& order, Answer& answer) {
    const Memory memory = order.on_device ? engine_.device(0) : Engine::host();
    conformance::Allocation made =
        conformance::place_in(engine_, memory).allocate(order.count, random_);
    if (order.on_device && order.count != 0) made.write(std::vector<std::byte>(order.count));
    Export exported = network(engine_).export_region(made.buffer, order.access, order.mapping);
    answer.region = exported.handle();
    offers_.emplace(numbers_, Offer{std::move(made), std::move(exported)});
  }

  /// A mapping may outlast this order by a moment, and a later order must not wait for that.
  void free(std::uint64_t number) {
    std::erase_if(freed_, [](Offer& offer) { return offer.exported.revoke().done(); });
    freed_.push_back(std::move(offers_.extract(number).mapped()));
    freed_.back().exported.revoke();
  }

  void put_for_ever(const Order& order) {
    const Buffer theirs = network(engine_).import_region(order.region);
    const auto run = static_cast<std::int64_t>(order.count);
    const auto rows = static_cast<std::int64_t>(theirs.size()) / (2 * run);
    const std::vector<std::byte> ones(static_cast<std::size_t>(rows * run), std::byte{1});
    const View even_runs =
        theirs.view<std::byte>(row_major(rows, 2 * run)).slice({0, rows}, {0, run});
    while (engine_.copy({.from = view(ones.data(), row_major(rows, run)), .to = even_runs})
               .wait()
               .ok()) {
    }
  }

  Engine engine_;
  conformance::Random random_{1};
  std::uint64_t numbers_ = 0;
  std::map<std::uint64_t, Offer> offers_;
  std::list<Offer> freed_;
  std::map<std::uint64_t, Counter> counters_;
  std::vector<std::byte> bytes_;
};

}  // namespace
}  // namespace ferry::test

/// Its arguments: provider, library, deadline in ms, message bytes, and any plugins.
int main(int count, char** given) try {
  const std::vector<std::string> arguments(given + 1, given + count);
  if (arguments.size() < 4) throw std::invalid_argument("the network's tests start this program");
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  ferry::test::Server({.plugins = std::vector(arguments.begin() + 4, arguments.end()),
                       .network = {{.provider = arguments[0],
                                    .interface = "lo",
                                    .deadline = std::chrono::milliseconds(std::stoll(arguments[2])),
                                    .message_bytes = std::stoull(arguments[3]),
                                    .library = arguments[1]}}})
      .serve();
} catch (const std::exception& error) {
  std::cerr << "ferry-test-peer: " << error.what() << '\n';
  return 1;
}
