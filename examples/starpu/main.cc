// A 3-D stencil and a pencil transpose across ranks. StarPU runs the tasks; Ferry moves the data.

#include <numeric>

#include "examples/starpu/rank.h"

namespace {

bool run(const char* provider, const char* interface) {
  ferry::Engine engine(
      {.devices = std::vector<int>(),
       .network = {
           {.provider = provider, .interface = interface, .deadline = std::chrono::seconds(120)}}});
  Rank rank(engine);
  rank.submit_start();
  for (int step = 0; step < kSteps; ++step) rank.submit_step(step);
  rank.submit_transpose_and_sums();

  // This also keeps every engine alive until all ranks have their data.
  const std::vector<std::int64_t> counts = all_gather(rank.count_wrong());
  const std::int64_t wrong = std::reduce(counts.begin(), counts.end());
  if (starpu_mpi_world_rank() == 0) {
    std::printf("%zu ranks, %d steps and a transpose: %s values differ from one process's\n",
                counts.size(), kSteps, std::to_string(wrong).c_str());
  }
  return wrong == 0;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) give_up("usage: mpirun -n RANKS example-starpu PROVIDER [INTERFACE]");
  check_starpu(starpu_mpi_init_conf(&argc, &argv, 1, MPI_COMM_WORLD, nullptr),
               "StarPU cannot start");
  const bool right = run(argv[1], argc > 2 ? argv[2] : "");
  starpu_mpi_shutdown();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  give_up(error.what());
}
