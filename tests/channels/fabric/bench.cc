// Times contiguous transfers between two processes, through Ferry and by a bare libfabric loop.
// Each process gets half of the CPUs. Usage: ferry-fabric-bench PROVIDER [INTERFACE]

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

#include "ferry/ferry.h"
#include "tests/channels/fabric/bare_fabric.h"
#include "tests/channels/fabric/orders.h"

namespace ferry::test {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::int64_t kRegionBytes = 128 << 20;

enum class Phase : char { bare, ferry, end };

void keep_half_of_the_cpus(bool upper) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  const int count = CPU_COUNT(&cpus);
  for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE && count > 1; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && (seen++ >= count / 2) != upper) CPU_CLR(cpu, &cpus);
  }
  sched_setaffinity(0, sizeof cpus, &cpus);
}

/// The median, in microseconds, after one run that is not timed.
double time_of(const std::function<void()>& run) {
  constexpr std::chrono::milliseconds kLeastTime{100};
  run();
  std::vector<double> times;
  for (const auto end = Clock::now() + kLeastTime; times.size() < 3 || Clock::now() < end;) {
    const auto start = Clock::now();
    run();
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

class Process {
 public:
  Process(const std::string& provider, const std::string& interface, int socket)
      : socket_(socket),
        engine_({.devices = std::vector<int>(),
                 .network = {{.provider = provider, .interface = interface}}}),
        mine_(engine_.allocate<std::byte>(Engine::host(), row_major(kRegionBytes))),
        open_(network(engine_).export_region(mine_, Access::read_write)),
        bare_(provider, interface, {mine_.data(), mine_.size()}) {
    engine_.fill({.from = constant(std::byte{1}), .to = mine_}).wait().check();
    bare_.meet(swap(bare_.card()));
    theirs_ = network(engine_).import_region(swap(open_.handle()));
  }

  void serve() {
    for (Phase phase = Phase::ferry; phase != Phase::end;) {
      for (int polls = 0; polls < 4096 && phase == Phase::bare; ++polls) bare_.poll();
      if (recv(socket_, &phase, 1, phase == Phase::bare ? MSG_DONTWAIT : 0) == 0) return;
    }
  }

  void measure() {
    std::printf("%-4s %10s %12s %12s %7s\n", "", "bytes", "bare us", "Ferry us", "time");
    for (const bool puts : {true, false}) {
      for (const std::int64_t size : {std::int64_t{8}, 4096L, 64L << 10, 1L << 20, kRegionBytes}) {
        const double bare = time_bare(puts, static_cast<std::size_t>(size));
        const double ferry = time_ferry(puts, size);
        std::printf("%-4s %10ld %12.2f %12.2f %6.2fx\n", puts ? "put" : "get", size, bare, ferry,
                    ferry / bare);
      }
    }
    enter(Phase::end);
  }

 private:
  template <class T>
  T swap(T value) {
    send_all(socket_, &value, sizeof value);
    if (!receive_all(socket_, &value, sizeof value)) throw std::runtime_error("the peer has gone");
    return value;
  }
  void enter(Phase phase) { send_all(socket_, &phase, 1); }

  /// A put completes once it has been applied, as Ferry's does. The faster way of cutting counts.
  double time_bare(bool puts, std::size_t size) {
    constexpr std::size_t kChunk = 1 << 20;
    enter(Phase::bare);
    const auto in_chunks_of = [&](std::size_t chunk) {
      return time_of([&] { bare_.move(puts, size, chunk, puts ? FI_DELIVERY_COMPLETE : 0); });
    };
    return size > kChunk ? std::min(in_chunks_of(size), in_chunks_of(kChunk)) : in_chunks_of(size);
  }

  double time_ferry(bool puts, std::int64_t size) {
    enter(Phase::ferry);
    const View near = mine_.slice({0, size});
    const View far = theirs_.slice({0, size});
    return time_of(
        [&] { engine_.copy({.from = puts ? near : far, .to = puts ? far : near}).wait().check(); });
  }

  int socket_;
  Engine engine_;
  Buffer mine_;
  Export open_;
  BareFabric bare_;
  Buffer theirs_;
};

}  // namespace
}  // namespace ferry::test

int main(int count, char** arguments) try {
  if (count < 2) throw std::invalid_argument("usage: ferry-fabric-bench PROVIDER [INTERFACE]");
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  const bool target = fork() == 0;
  close(ends[target ? 0 : 1]);
  ferry::test::keep_half_of_the_cpus(target);
  ferry::test::Process process(arguments[1], count > 2 ? arguments[2] : "lo", ends[target ? 1 : 0]);
  target ? process.serve() : process.measure();
  wait(nullptr);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
