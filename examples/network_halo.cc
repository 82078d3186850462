// Two processes exchange a halo of three fields. Each puts, and hears of the other's put.

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examples/expect.h"
#include "ferry/ferry.h"
#include "ferry/network.h"

int main() {
  int ends[2];
  socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
  const int rank = fork() == 0 ? 1 : 0;
  const auto swap = [&](auto handle) {  // MPI_Sendrecv would do as well.
    send(ends[rank], &handle, sizeof handle, 0);
    recv(ends[rank], &handle, sizeof handle, 0);
    return handle;
  };

  ferry::Engine engine({.network = {{.provider = "tcp", .interface = "lo"}}});
  ferry::Network& net = ferry::network(engine);
  const auto layout = ferry::Layout::struct_of_arrays(ferry::row_major(64, 66), {8, 8, 8});
  const ferry::Buffer grid = engine.allocate(ferry::Engine::host(), layout);
  engine.fill({.from = ferry::constant(rank + 0.5), .to = grid}).wait().check();

  const ferry::Export open = net.export_region(grid, ferry::Access::read_write);
  const ferry::Counter arrived = net.export_counter();
  const ferry::Buffer theirs = net.import_region(swap(open.handle()));
  const ferry::Event sent = engine.copy({.from = grid.slice({0, 64}, {64, 65}),
                                         .to = theirs.view(layout).slice({0, 64}, {0, 1}),
                                         .arrival = net.import_counter(swap(arrived.handle()))});
  ferry::Event::merge({sent, arrived.reached(1)}).wait().check();

  expect(*grid.address_of<double>({63, 0}, 2) == 1.5 - rank, "the halo is here");
  int status = 0;
  return rank == 0 && (wait(&status) < 0 || status != 0) ? 1 : 0;
}
