#pragma once

#include <array>
#include <memory>
#include <vector>

#include "examples/starpu/problem.h"
#include "examples/starpu/seam.h"
#include "ferry/network.h"

/// One rank's array that the others write into, with a counter of their writes.
class Shared {
 public:
  /// All ranks make theirs together. `shape_of` gives each rank's, in the grid's coordinates.
  Shared(ferry::Engine& engine, const std::function<ferry::Shape(int rank)>& shape_of);

  struct Peer {
    ferry::Buffer region;
    ferry::View array;
    std::shared_ptr<const ferry::Arrival> arrival;
  };

  double& operator()(std::int64_t x, std::int64_t y, std::int64_t z) const;

  ferry::Buffer local;
  ferry::Export exported;
  ferry::Counter arrived;
  std::vector<Peer> peers;
  Data data{local.data(), local.size()};
};

/// One process's part of the run. Its calls only add to StarPU's graph, and never wait.
class Rank {
 public:
  explicit Rank(ferry::Engine& engine);

  void submit_start();
  void submit_step(int step);
  void submit_transpose_and_sums();
  /// Waits for it all, and counts the values that differ from one process's.
  std::int64_t count_wrong();

 private:
  struct Face {
    ferry::Prepared copy;
    std::shared_ptr<const ferry::Arrival> arrival;
  };
  /// The steps alternate between two of these.
  struct Grid {
    Shared cells;
    Data halo{};  ///< Stands for the cells that the neighbours write.
    std::vector<Face> faces{};
  };

  Grid make_grid() const;
  void prepare_faces(Grid& grid) const;
  void submit_halo_exchange(int step);

  ferry::Engine& engine_;
  int me_ = starpu_mpi_world_rank();
  Decomposition shares_{starpu_mpi_world_size()};
  ferry::Box mine_ = shares_.z_pencils(me_);
  std::array<Grid, 2> grids_{make_grid(), make_grid()};
  Shared pencils_;
};
