#include "channels/hip/task_launcher.h"

#include <cstring>

#include "kernels/hip/batch.h"
#include "kernels/hip/kernels.h"

namespace ferry::hip {

void TaskLauncher::launch(const Task& task) {
  const Step& step = *task.step;
  if (step.reduction) return launch_reduction(*this, task);
  if (std::holds_alternative<Indirect>(step.shape)) return launch_indirect(*this, task);
  if (std::holds_alternative<Transpose>(step.shape)) return launch_transpose(*this, task);
  if (has_boxes(step)) return launch_sparse(*this, task);
  if (std::holds_alternative<Fill>(step.shape)) return launch_fill(*this, task);
  launch_pairs(*this, task);
}

const void* TaskLauncher::upload(std::span<const std::byte> bytes) {
  const bool small = !bytes.empty() && bytes.size() <= kChannelTuning.most_ring_upload_bytes;
  std::byte* pinned = small ? ring_.take(bytes.size()) : nullptr;
  if (pinned == nullptr) return hold(workspace_.upload({bytes.begin(), bytes.end()}));
  std::memcpy(pinned, bytes.data(), bytes.size());
  std::byte* mirror = ring_.mirror_of(pinned);

  // A kernel, because a copy engine is slower to start and may be busy with a long copy.
  Move move{};
  move.from = bits_of(pinned);
  move.to = bits_of(mirror);
  move.granule_bytes = sizeof(uint4);
  move.granule_stride = sizeof(uint4);
  move.granules = static_cast<std::uint32_t>((bytes.size() + sizeof(uint4) - 1) / sizeof(uint4));
  launch_moves(stream(), {.moves = {&move, 1}, .slices = move.slices()}, nullptr, {});
  launched();
  return mirror;
}

const void* TaskLauncher::resident(const std::shared_ptr<const void>& owner, std::uint64_t variant,
                                   const std::function<std::vector<std::byte>()>& make) {
  std::shared_ptr<Table> table = workspace_.resident().find(owner, variant);
  if (!table) {
    std::vector<std::byte> bytes = make();
    const std::size_t size = bytes.size();
    table = workspace_.upload(std::move(bytes));
    workspace_.resident().insert(owner, variant, table, size);
  }
  return hold(std::move(table));
}

std::shared_ptr<const void> TaskLauncher::remembered(
    const std::shared_ptr<const void>& owner, std::uint64_t variant,
    const std::function<std::shared_ptr<const void>()>& make) {
  std::shared_ptr<const void> value = workspace_.remembered().find(owner, variant);
  if (!value) {
    value = make();
    workspace_.remembered().insert(owner, variant, value, 0);
  }
  return value;
}

void* TaskLauncher::scratch(std::size_t size) {
  return scratch_.emplace_back(workspace_.allocate(size, stream())).get();
}

BadCounter* TaskLauncher::bad_counter() {
  if (counter_ == nullptr) counter_ = lane_.bad_counter();
  return counter_;
}

std::span<unsigned> TaskLauncher::locks() {
  return {static_cast<unsigned*>(workspace_.locks().use_on(stream())), kChannelTuning.lock_words};
}

void TaskLauncher::launched() {
  check(hipGetLastError(), "launch a kernel");
  workspace_.count_command();
}

const void* TaskLauncher::hold(std::shared_ptr<Table> table) {
  return held_.emplace_back(std::move(table))->use_on(stream());
}

}  // namespace ferry::hip
