#pragma once

#include <memory>
#include <vector>

#include "channels/hip/lane.h"
#include "channels/hip/ring.h"
#include "channels/hip/route.h"
#include "channels/hip/workspace.h"
#include "kernels/hip/launcher.h"

namespace ferry::hip {

/// Serves the kernel family that launches one task.
class TaskLauncher final : public Launcher {
 public:
  /// `held` receives the tables that must last until the task is finished.
  TaskLauncher(Workspace& workspace, Lane& lane, Ring& ring, const Route& route,
               std::vector<std::shared_ptr<Table>>& held)
      : workspace_(workspace), lane_(lane), ring_(ring), route_(route), held_(held) {}

  void launch(const Task& task);
  bool counts_bad_points() const { return counter_ != nullptr; }

  hipStream_t stream() const override { return lane_.stream(); }
  const DeviceLimits& limits() const override { return workspace_.device.limits(); }
  bool crosses_link() const override { return route_.touches(Place::pinned); }
  const void* upload(std::span<const std::byte> bytes) override;
  const void* resident(const std::shared_ptr<const void>& owner, std::uint64_t variant,
                       const std::function<std::vector<std::byte>()>& make) override;
  std::shared_ptr<const void> remembered(
      const std::shared_ptr<const void>& owner, std::uint64_t variant,
      const std::function<std::shared_ptr<const void>()>& make) override;
  void* scratch(std::size_t size) override;
  BadCounter* bad_counter() override;
  std::span<unsigned> locks() override;
  void launched() override;

 private:
  const void* hold(std::shared_ptr<Table> table);

  Workspace& workspace_;
  Lane& lane_;
  Ring& ring_;
  const Route& route_;
  std::vector<std::shared_ptr<Table>>& held_;
  std::vector<PooledPointer> scratch_;
  BadCounter* counter_ = nullptr;
};

}  // namespace ferry::hip
