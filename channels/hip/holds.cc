#include "channels/hip/holds.h"

#include <atomic>
#include <set>
#include <string>

#include "ferry/channel/failure.h"
#include "kernels/hip/gate.h"

namespace ferry::hip {
namespace {

/// For each device. The other hardware queues are left to the channel.
constexpr std::size_t kMostHeldStreams = 8;
constexpr std::size_t kMostGates = 1024;
constexpr std::size_t kMostPutOffBytes = std::size_t{4} << 30;

[[noreturn]] void refuse_as_busy(const std::string& reason) {
  throw Error(Code::busy, "cannot hold the stream now: " + reason);
}

}  // namespace

Streams::Release Holds::hold(Device& device, hipStream_t stream, std::uint32_t* status) {
  const Closing closing = close_gate(device, stream);
  // Under no lock: a stream that is full makes these wait until an earlier hold ends.
  bool waits = false;
  try {
    wait_until_at_least(stream, closing.word, kGateOpen);
    waits = true;
    forget_error();
    launch_pass(stream, closing.word, status);
    check(hipGetLastError(), "launch a kernel on the caller's stream");
    return [self = shared_from_this(), closing](Code code) { self->release(closing, code); };
  } catch (...) {
    release(closing, current_failure().code());
    if (!waits) std::atomic_ref(*closing.word).store(kGatePassed);
    throw;
  }
}

Holds::Closing Holds::close_gate(Device& device, hipStream_t stream) {
  std::unique_lock lock(mutex_);
  const bool overdue = put_off_bytes_ > kMostPutOffBytes;
  lock.unlock();
  if (overdue) catch_up();

  const std::lock_guard no_frees(freeing_);
  lock.lock();
  check_limits(device, stream);
  const std::size_t number = spare_gate(device);
  Gate& gate = gates_[number];
  std::atomic_ref(*gate.word).store(kGateClosed);
  gate.stream = stream;
  gate.ticket = ++tickets_;
  ++closed_;
  return {number, gate.ticket, gate.word.get()};
}

void Holds::check_limits(const Device& device, hipStream_t stream) const {
  if (stopped_) throw Error(Code::cancelled, "the engine is shutting down");
  if (put_off_bytes_ > kMostPutOffBytes) {
    refuse_as_busy(std::to_string(put_off_bytes_) + " bytes are freed only once no stream is held");
  }
  std::set<hipStream_t> others;
  for (const Gate& gate : gates_) {
    if (gate.ticket != 0 && gate.device == &device && gate.stream != stream) {
      others.insert(gate.stream);
    }
  }
  if (others.size() >= kMostHeldStreams) {
    refuse_as_busy(std::to_string(others.size()) + " other streams of its device are held");
  }
}

std::size_t Holds::spare_gate(Device& device) {
  std::size_t in_use = 0;
  for (std::size_t number = 0; number < gates_.size(); ++number) {
    const Gate& gate = gates_[number];
    if (gate.device != &device) continue;
    if (std::atomic_ref(*gate.word).load() == kGatePassed) return number;
    ++in_use;
  }
  if (in_use == kMostGates) {
    refuse_as_busy("the streams of its device have yet to pass " + std::to_string(in_use) +
                   " holds");
  }
  gates_.push_back({.device = &device, .word = allocate_gate()});
  return gates_.size() - 1;
}

void Holds::release(const Closing& closing, Code code) {
  std::unique_lock lock(mutex_);
  if (stopped_ || gates_[closing.gate].ticket != closing.ticket) return;
  open(gates_[closing.gate], code);
  if (closed_ != 0 || put_off_.empty()) return;
  lock.unlock();
  try {
    watcher_->post([self = shared_from_this()](const Status&) { self->catch_up(); });
  } catch (const std::exception&) {
    return;  // The next allocation catches up, or else the engine's end.
  }
}

void Holds::open(Gate& gate, Code code) {
  std::atomic_ref(*gate.word).store(kGateOpen + static_cast<std::uint64_t>(code));
  gate.ticket = 0;
  --closed_;
}

void Holds::catch_up() {
  const std::lock_guard no_holds(freeing_);
  std::unique_lock lock(mutex_);
  if (closed_ != 0) return;
  const std::vector<std::function<void()>> frees = std::exchange(put_off_, {});
  put_off_bytes_ = 0;
  lock.unlock();
  for (const std::function<void()>& free : frees) free();
}

void Holds::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  for (Gate& gate : gates_) {
    if (gate.ticket != 0) open(gate, Code::cancelled);
  }
  std::vector<Gate> gates = std::exchange(gates_, {});
  lock.unlock();
  for (Gate& gate : gates) {
    gate.device->within([&] {
      if (hipDeviceSynchronize() != hipSuccess) forget_error();
      gate.word.reset();
    });
  }
  catch_up();
}

}  // namespace ferry::hip
