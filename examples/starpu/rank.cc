#include "examples/starpu/rank.h"

namespace {

/// Grows a box along x and y, or shrinks it.
ferry::Box grown(ferry::Box box, std::int64_t by) {
  for (std::size_t d = 0; d < 2; ++d) {
    box.lo[d] -= by;
    box.extents[d] += 2 * by;
  }
  return box;
}

/// The plane `depth` cells in from the lower or the upper end of a dimension. At -1 it is the halo.
ferry::Box plane(ferry::Box box, std::size_t dimension, bool upper, std::int64_t depth) {
  box.lo[dimension] += upper ? box.extents[dimension] - 1 - depth : depth;
  box.extents[dimension] = 1;
  return box;
}

void sweep(const Shared& now, const Shared& next, const ferry::Box& box) {
  const auto old = [&](std::int64_t x, std::int64_t y, std::int64_t z) {
    return now(x, y, (z + kExtents[2]) % kExtents[2]);
  };
  for_each_point(box, [&](auto... point) { next(point...) = smoothed(old, point...); });
}

}  // namespace

Shared::Shared(ferry::Engine& engine, const std::function<ferry::Shape(int rank)>& shape_of)
    : local(engine.allocate<double>(ferry::Engine::host(), shape_of(starpu_mpi_world_rank()))),
      exported(ferry::network(engine).export_region(local, ferry::Access::read_write)),
      arrived(ferry::network(engine).export_counter()) {
  struct Handles {
    ferry::RegionHandle region;
    ferry::CounterHandle counter;
  };
  ferry::Network& network = ferry::network(engine);
  for (const Handles& theirs : all_gather(Handles{exported.handle(), arrived.handle()})) {
    ferry::Buffer region = network.import_region(theirs.region);
    const ferry::View array = region.view<double>(shape_of(static_cast<int>(peers.size())));
    peers.push_back({std::move(region), array, network.import_counter(theirs.counter)});
  }
}

double& Shared::operator()(std::int64_t x, std::int64_t y, std::int64_t z) const {
  const ferry::Part& part = local.layout().parts()[0];
  const ferry::Point& lo = part.bounds.lo;
  const ferry::Point& strides = part.strides;
  return *reinterpret_cast<double*>(local.data() + (x - lo[0]) * strides[0] +
                                    (y - lo[1]) * strides[1] + (z - lo[2]) * strides[2]);
}

Rank::Rank(ferry::Engine& engine)
    : engine_(engine), pencils_(engine, [this](int rank) {
        const ferry::Box box = shares_.x_pencils(rank);
        return ferry::column_major(box.extents).starting_at(box.lo);
      }) {
  for (Grid& grid : grids_) prepare_faces(grid);
}

Rank::Grid Rank::make_grid() const {
  return {.cells = Shared(engine_, [this](int rank) {
            const ferry::Box box = grown(shares_.z_pencils(rank), 1);
            return ferry::row_major(box.extents).starting_at(box.lo);
          })};
}

void Rank::prepare_faces(Grid& grid) const {
  for (std::size_t dimension = 0; dimension < 2; ++dimension) {
    for (const bool upper : {false, true}) {
      const int rank = shares_.neighbour(me_, dimension, upper ? 1 : -1);
      const Shared::Peer& peer = grid.cells.peers[static_cast<std::size_t>(rank)];
      const ferry::Transfer copy{
          .from = grid.cells.local.crop(plane(mine_, dimension, upper, 0)),
          .to = peer.array.crop(plane(shares_.z_pencils(rank), dimension, !upper, -1))};
      grid.faces.push_back({engine_.prepare({copy}), peer.arrival});
    }
  }
}

void Rank::submit_start() {
  submit_task("start", {{grids_[0].cells.data, STARPU_W}}, [this] {
    for_each_point(mine_,
                   [&](auto... point) { grids_[0].cells(point...) = initial_value(point...); });
  });
}

// A neighbour writes this halo without asking. That is safe: it has finished the step before, for
// which it needed faces that this rank sent only after it had last read the halo.
void Rank::submit_halo_exchange(int step) {
  const Grid& grid = grids_[step % 2];
  hold_during(grid.cells.data, STARPU_R, [this, &grid] {
    ferry::Events sent;
    for (const Face& face : grid.faces)
      sent.push_back(engine_.post(face.copy, {.arrival = face.arrival}));
    return ferry::Event::merge(sent);
  });
  const std::uint64_t due = grid.faces.size() * static_cast<std::uint64_t>(step / 2 + 1);
  hold_during(grid.halo, STARPU_W, [&grid, due] { return grid.cells.arrived.reached(due); });
}

void Rank::submit_step(int step) {
  submit_halo_exchange(step);
  const Shared& now = grids_[step % 2].cells;
  const Shared& next = grids_[(step + 1) % 2].cells;
  // The inside needs no halo, so it runs while the faces travel.
  submit_task("inside", {{now.data, STARPU_R}, {next.data, STARPU_RW}},
              [this, &now, &next] { sweep(now, next, grown(mine_, -1)); });
  submit_task("rim",
              {{now.data, STARPU_R}, {grids_[step % 2].halo, STARPU_R}, {next.data, STARPU_RW}},
              [this, &now, &next] {
                for (std::size_t dimension = 0; dimension < 2; ++dimension) {
                  for (const bool upper : {false, true})
                    sweep(now, next, plane(mine_, dimension, upper, 0));
                }
              });
}

void Rank::submit_transpose_and_sums() {
  const Shared& last = grids_[kSteps % 2].cells;
  hold_during(last.data, STARPU_R, [this, &last] {
    ferry::Events sent;
    for (const Shared::Peer& peer : pencils_.peers) {
      sent.push_back(engine_.copy({.from = last.local,
                                   .to = peer.array,
                                   .domain = ferry::intersection(mine_, peer.array.bounds()),
                                   .arrival = peer.arrival}));
    }
    return ferry::Event::merge(sent);
  });
  hold_during(pencils_.data, STARPU_W,
              [this] { return pencils_.arrived.reached(pencils_.peers.size()); });
  submit_task("sums", {{pencils_.data, STARPU_RW}}, [this] {
    for_each_point(pencils_.local.bounds(), [&](std::int64_t x, std::int64_t y, std::int64_t z) {
      if (x != 0) pencils_(x, y, z) += pencils_(x - 1, y, z);
    });
  });
}

std::int64_t Rank::count_wrong() {
  // Taking both for writing also waits until this rank's own pieces have been delivered.
  for (const Shared* array : {&grids_[kSteps % 2].cells, &pencils_}) {
    check_starpu(starpu_data_acquire(array->data, STARPU_RW), "StarPU refused an access");
    starpu_data_release(array->data);
  }
  const std::vector<double> expected = solve_in_one_process();
  std::int64_t wrong = 0;
  for_each_point(pencils_.local.bounds(), [&](std::int64_t x, std::int64_t y, std::int64_t z) {
    if (pencils_(x, y, z) != expected[index_of(x, y, z)]) ++wrong;
  });
  return wrong;
}
