#pragma once

// Where StarPU meets Ferry.

#include <starpu_mpi.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "ferry/ferry.h"

/// Ends this rank; mpirun then ends the others.
[[noreturn]] inline void give_up(const char* reason) {
  std::fprintf(stderr, "%s\n", reason);
  std::_Exit(EXIT_FAILURE);
}

inline void check_starpu(int code, const char* call) {
  if (code != 0) give_up(call);
}

/// Data whose accesses StarPU orders. Its end waits for them.
class Data {
 public:
  /// With no bytes, it only orders.
  explicit Data(void* bytes = nullptr, std::size_t size = 0) {
    if (size == 0) {
      starpu_void_data_register(&handle_);
    } else {
      starpu_variable_data_register(&handle_, STARPU_MAIN_RAM,
                                    reinterpret_cast<std::uintptr_t>(bytes), size);
    }
  }
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data() { starpu_data_unregister(handle_); }

  operator starpu_data_handle_t() const { return handle_; }

 private:
  starpu_data_handle_t handle_ = nullptr;
};

/// Puts transfers in the task graph, and blocks no thread. Once the tasks before allow this access,
/// `start` is called. Its event releases the tasks after.
inline void hold_during(starpu_data_handle_t data, starpu_data_access_mode mode,
                        std::function<ferry::Event()> start) {
  using Hold = std::pair<starpu_data_handle_t, std::function<ferry::Event()>>;
  const auto on_acquired = [](void* argument) {
    const std::unique_ptr<Hold> hold(static_cast<Hold*>(argument));
    hold->second().then([held = hold->first](const ferry::Status& status) {
      if (!status.ok()) give_up(status.message().c_str());
      starpu_data_release_on_node(held, STARPU_MAIN_RAM);
    });
  };
  check_starpu(starpu_data_acquire_on_node_cb(data, STARPU_MAIN_RAM, mode, on_acquired,
                                              new Hold(data, std::move(start))),
               "StarPU refused an access");
}

/// Submits a task that runs `work` on a CPU.
inline void submit_task(const char* name, const std::vector<starpu_data_descr>& accesses,
                        std::function<void()> work) {
  static starpu_codelet codelet = [] {
    starpu_codelet made;
    starpu_codelet_init(&made);
    made.nbuffers = STARPU_VARIABLE_NBUFFERS;
    made.cpu_funcs[0] = [](void**, void* argument) {
      (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(argument)))();
    };
    return made;
  }();
  starpu_task* task = starpu_task_create();
  task->cl = &codelet;
  task->name = name;
  task->cl_arg = new std::function<void()>(std::move(work));
  for (const starpu_data_descr& access : accesses) {
    task->handles[task->nbuffers] = access.handle;
    task->modes[task->nbuffers++] = access.mode;
  }
  check_starpu(starpu_task_submit(task), "StarPU refused a task");
}

/// Every rank's plain value, through StarPU-MPI. It serves set-up and the verdict, never the steps.
template <class T>
std::vector<T> all_gather(const T& mine) {
  const int me = starpu_mpi_world_rank();
  std::vector<T> all(static_cast<std::size_t>(starpu_mpi_world_size()), mine);
  for (int sender = 0; sender < std::ssize(all); ++sender) {
    const Data value(&all[static_cast<std::size_t>(sender)], sizeof(T));
    if (sender != me) {
      check_starpu(starpu_mpi_recv(value, sender, sender, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                   "a receive failed");
    }
    for (int receiver = 0; sender == me && receiver < std::ssize(all); ++receiver) {
      if (receiver == me) continue;
      check_starpu(starpu_mpi_send(value, receiver, sender, MPI_COMM_WORLD), "a send failed");
    }
  }
  return all;
}
