#include "kernels/host/locator.h"

#include "kernels/host/indices.h"

namespace ferry::host {

Locator::Locator(const std::optional<Lookup>& lookup, const Operand& operand, const Task& task,
                 std::span<const std::int64_t> directory)
    : base_(task.address(lookup ? lookup->index : operand)) {
  if (!lookup) return;
  scalar_ = lookup->scalar;
  rank_ = lookup->target->rank;
  finder_.emplace(*lookup->target, task, operand.offset);
  if (const Patch* const patch = finder_->only_patch(); patch != nullptr && rank_ == 1) {
    bounds_ = {patch->bounds.lo[0], patch->bounds.lo[0] + patch->bounds.extents[0]};
    corner_ = finder_->corner(*patch);
    stride_ = patch->strides[0];
  }
  if (lookup->ranges) {
    first_entry_ = lookup->ranges->first_entry;
    reader_.emplace(*lookup, *lookup->ranges, task, directory);
  }
}

bool Locator::locate(Place first, Place step, std::int64_t count, std::byte** addresses) {
  if (!finder_) {
    spell_out({displaced(base_, first.data), count, step.data}, addresses);
    return true;
  }
  bool all_good = true;
  if (reader_) {
    for (std::int64_t done = 0; done < count;) {
      const Stretch found = reader_->read(first_entry_ + first.index + done * step.index,
                                          step.index == 1 ? count - done : 1, *finder_);
      spell_out(found, addresses + done);
      all_good &= found.address != nullptr;
      done += found.count;
    }
  } else {
    const IndexRun indices{displaced(base_, first.index), step.index, count, scalar_, rank_};
    all_good = host::locate(indices, *finder_, addresses);
  }
  if (first.data != 0 || step.data != 0) {
    for (std::int64_t i = 0; i < count; ++i) {
      if (addresses[i] != nullptr) addresses[i] += first.data + i * step.data;
    }
  }
  return all_good;
}

bool Locator::is_plain(Place step) const {
  return !reader_ && bounds_.begin < bounds_.end && step.data == 0 &&
         (bounds_.begin >= 0 || scalar_ != Scalar::uint64);
}

Stretch Locator::describe(Place first, Place step, Indexed& job) const {
  if (!finder_) return {.address = displaced(base_, first.data), .stride = step.data};
  job.indices = displaced(base_, first.index);
  job.index_stride = step.index;
  job.scalar = scalar_;
  job.lo = bounds_.begin;
  job.extent = bounds_.end - bounds_.begin;
  return {.address = displaced(corner_, first.data), .stride = stride_};
}

std::optional<std::int64_t> Locator::stretch_stride(Place step) const {
  if (!finder_) return step.data;
  const Patch* const patch = finder_->only_patch();
  if (!reader_ || patch == nullptr || rank_ == 0 || step.index != 1 || step.data != 0) return {};
  return patch->strides[0];
}

}  // namespace ferry::host
