// MPI's derived datatypes, between two ranks on this machine. Rank 0 stands for the process that
// submits, and its clock stops when it knows that the data has arrived, as with Ferry. Types are
// committed and receives are posted before the clock starts.

#include <mpi.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "harness/baselines/baseline.h"
#include "harness/support/system.h"
#include "harness/support/team.h"
#include "harness/workload/nests.h"

namespace ferry::harness {
namespace {

constexpr const char* kLaunched = "FERRY_PEER_LAUNCHED";
constexpr int kDataTag = 1;
constexpr int kSignalTag = 2;

/// One side's datatype for some nests. Nests of one shape share a type.
MPI_Datatype make_type(std::vector<Nest> nests, bool sending) {
  std::map<std::pair<std::int64_t, std::vector<Axis>>, MPI_Datatype> shapes;
  std::vector<int> lengths;
  std::vector<MPI_Aint> offsets;
  std::vector<MPI_Datatype> types;
  for (Nest& nest : nests) {
    // Only this side's steps matter here, and they may merge further than both together.
    for (Axis& axis : nest.axes) axis.from = axis.to = sending ? axis.from : axis.to;
    nest.merge();
    MPI_Datatype& type = shapes.try_emplace({nest.size, nest.axes}, MPI_BYTE).first->second;
    int length = static_cast<int>(nest.size);
    if (type == MPI_BYTE) {
      for (const Axis& axis : nest.axes) {
        MPI_Type_create_hvector(static_cast<int>(axis.extent), std::exchange(length, 1), axis.to,
                                type, &type);
      }
    }
    lengths.push_back(nest.axes.empty() ? length : 1);
    offsets.push_back(sending ? nest.from : nest.to);
    types.push_back(type);
  }
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(static_cast<int>(types.size()), lengths.data(), offsets.data(),
                         types.data(), &whole);
  MPI_Type_commit(&whole);
  return whole;
}

/// Open MPI listens on every interface, whichever it is told to use. So where this process may, it
/// moves to a network of its own, which has only loopback.
void keep_to_loopback() {
  if (unshare(CLONE_NEWNET) != 0) return;
  const Descriptor control(checked(socket(AF_INET, SOCK_DGRAM, 0), "make a socket"));
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ - 1);
  loopback.ifr_flags = IFF_UP;
  checked(ioctl(control.number(), SIOCSIFFLAGS, &loopback), "bring up loopback");
}

class Mpi final : public Baseline {
 public:
  explicit Mpi(char** argv) : argv_(argv) {}

  std::vector<Way> ways(const Order& order, const Geometry& geometry) override {
    const Case& spec = order.spec;
    const Route& route = order.route;
    const std::string& provider = order.setup.provider;
    if (!route.uses(Place::remote) || !route.uses(Place::host) || spec.op != Op::copy ||
        spec.requests == Requests::chain || geometry.payload() > INT_MAX ||
        (provider != "tcp" && provider != "shm")) {
      return {};
    }
    if (std::getenv(kLaunched) == nullptr) launch(provider);
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    receiver_ = route.to == Place::remote ? 1 : 0;

    // Either side can be the one that walks its memory in order.
    std::vector<Way> ways{[this](const Job& job) { return prepare(job, &Axis::to); }};
    if (spec.source.order != spec.destination.order ||
        spec.source.interleaved != spec.destination.interleaved) {
      ways.emplace_back([this](const Job& job) { return prepare(job, &Axis::from); });
    }
    return ways;
  }

  std::optional<std::string> agree(std::optional<std::string> fault) override {
    int wrong = fault ? 1 : 0;
    MPI_Bcast(&wrong, 1, MPI_INT, receiver_, MPI_COMM_WORLD);
    return wrong == 1 ? std::optional<std::string>("wrong bytes") : std::nullopt;
  }

 private:
  /// Starts this program again as two ranks, on the same kind of transport as the provider's.
  [[noreturn]] void launch(const std::string& provider) const {
    keep_to_loopback();
    setenv(kLaunched, "1", 1);
    const std::string program = own_program();
    std::vector<const char*> command{FERRY_MPIEXEC,     "-n",        "2",
                                     "--oversubscribe", "--bind-to", "none"};
    for (const auto& [name, value] : {std::pair{"pml", "ob1"},
                                      {"btl", provider == "tcp" ? "self,tcp" : "self,vader"},
                                      {"btl_tcp_if_include", "lo"},
                                      {"oob_tcp_if_include", "lo"}}) {
      command.insert(command.end(), {"--mca", name, value});
    }
    command.push_back(program.c_str());
    for (char** word = argv_ + 1; *word != nullptr; ++word) command.push_back(*word);
    command.push_back(nullptr);
    checked(execv(command[0], const_cast<char**>(command.data())), "start " FERRY_MPIEXEC);
    std::abort();
  }

  Run prepare(const Job& job, std::int64_t Axis::*order) const {
    pin_to(rank_ == 0 ? cpus_.front() : cpus_.back());  // Ranks poll, so they must not share one.
    const Geometry& geometry = job.geometry;
    std::vector<MPI_Datatype> messages;
    std::vector<Nest> nests;
    for (const Box& piece : geometry.pieces) {
      for (Nest& nest : nests_of(geometry, piece, LikeFields::looped)) {
        nest.follow(order);
        nests.push_back(std::move(nest));
      }
      if (geometry.spec.requests == Requests::per_piece || &piece == &geometry.pieces.back()) {
        messages.push_back(make_type(std::exchange(nests, {}), rank_ != receiver_));
      }
    }
    return [this, messages, from = job.from, to = job.to] { return exchange(messages, from, to); };
  }

  Microseconds exchange(const std::vector<MPI_Datatype>& messages, const std::byte* from,
                        std::byte* to) const {
    const int other = 1 - rank_;
    const bool sending = rank_ != receiver_;
    std::vector<MPI_Request> requests(messages.size());
    for (std::size_t i = 0; !sending && i < messages.size(); ++i) {
      MPI_Irecv(to, 1, messages[i], other, kDataTag, MPI_COMM_WORLD, &requests[i]);
    }
    // From receiver to sender: "send it" before a get, "it is here" after a put.
    const auto signal = [&] {
      sending ? MPI_Recv(nullptr, 0, MPI_BYTE, other, kSignalTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
              : MPI_Send(nullptr, 0, MPI_BYTE, other, kSignalTag, MPI_COMM_WORLD);
    };
    MPI_Barrier(MPI_COMM_WORLD);
    double time =
        elapsed([&] {
          if (receiver_ == 0) signal();
          for (std::size_t i = 0; sending && i < messages.size(); ++i) {
            MPI_Isend(from, 1, messages[i], other, kDataTag, MPI_COMM_WORLD, &requests[i]);
          }
          MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
          if (receiver_ == 1) signal();
        }).count();
    // With the same times, both ranks repeat equally often.
    MPI_Bcast(&time, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return Microseconds(time);
  }

  char** argv_;
  std::vector<int> cpus_ = allowed_cpus();
  int rank_ = 0;
  int receiver_ = 0;
};

}  // namespace
}  // namespace ferry::harness

int main(int argc, char** argv) {
  ferry::harness::Mpi baseline(argv);
  const int status = run_baseline(baseline, argc, argv);
  int started = 0;
  MPI_Initialized(&started);
  if (started == 1) MPI_Finalize();
  return status;
}
