#include "channels/host/job.h"

#include "ferry/channel/failure.h"

namespace ferry::host {

Status failure_of_share() noexcept {
  try {
    const Status cause = current_failure();
    const bool is_users = cause.code() != Code::out_of_memory;
    return {is_users ? Code::user_error : cause.code(),
            is_users ? "the reduction threw: " + cause.message() : cause.message(), true};
  } catch (...) {
    return current_failure();
  }
}

void Job::fail() noexcept {
  if (!failed.exchange(true)) task->status = failure_of_share();
}

void Job::run(std::int64_t lane, std::int64_t round) noexcept {
  try {
    if (!failed.load(std::memory_order_relaxed)) work->run(lane, round);
  } catch (...) {
    fail();
  }
}

bool Job::next_phase() noexcept {
  try {
    return !failed.load(std::memory_order_relaxed) && work->next_phase();
  } catch (...) {
    fail();
    return false;
  }
}

}  // namespace ferry::host
