#include "tests/emulation/machine.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <random>
#include <sstream>
#include <string>
#include <thread>

namespace ferry::emulation {
namespace {

constexpr std::chrono::microseconds kPollPeriod{200};

thread_local int depth_inside = 0;

std::string setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): tests set it up front
  return value != nullptr ? value : otherwise;
}

}  // namespace

Machine::Machine() {
  read_environment();
  std::thread([this] { run_streams(); }).detach();
}

void Machine::read_environment() {
  std::istringstream waves(setting("FERRY_EMULATED_WAVES", "32,64"));
  device_count = 0;
  for (int width = 0; device_count < kMaxDevices && waves >> width; waves.ignore()) {
    devices[device_count++].wave_width = width == 64 ? 64 : 32;
  }
  peers_possible = setting("FERRY_EMULATED_PEERS", "1") != "0";
  multiprocessors = std::stoi(setting("FERRY_EMULATED_MULTIPROCESSORS", "2"));
  l2_bytes = std::stoi(setting("FERRY_EMULATED_L2_BYTES", "65536"));
}

Device& Machine::use_device() {
  Device& device = devices[current_device()];
  device.has_context = true;
  return device;
}

Allocations::value_type* Machine::find(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  const auto next = allocations.upper_bound(byte);
  if (next == allocations.begin()) return nullptr;
  Allocations::value_type& entry = *std::prev(next);
  return byte < entry.first + entry.second.size ? &entry : nullptr;
}

Stream& Machine::resolve(hipStream_t stream) {
  if (stream != nullptr) return *stream;
  Device& device = use_device();
  if (!device.null_stream) device.null_stream = add_stream(current_device());
  return *device.null_stream;
}

std::shared_ptr<Stream> Machine::add_stream(int device) {
  std::erase_if(streams, [](const auto& old) { return old->destroyed && old->pending.empty(); });
  streams.push_back(std::make_shared<Stream>());
  streams.back()->device = device;
  return streams.back();
}

hipError_t Machine::enqueue(Stream& stream, Operation operation) {
  if (devices[stream.device].crashed && !operation.clean_up) return hipErrorLaunchFailure;
  stream.pending.push_back(std::move(operation));
  work_added.notify_one();
  return hipSuccess;
}

hipError_t Machine::query(const Event& event) const {
  if (event.stream && devices[event.stream->device].crashed) return hipErrorLaunchFailure;
  return event.reached() ? hipSuccess : hipErrorNotReady;
}

bool Machine::can_run(const Stream& stream) const {
  return !held && !stream.pending.empty() && stream.pending.front().ready();
}

hipError_t Machine::poll(Lock& lock, const Event& event) {
  const auto runs = [&](const auto& stream) { return can_run(*stream); };
  while (patient && !event.reached() && std::ranges::any_of(streams, runs)) {
    work_finished.wait_for(lock, kPollPeriod);
  }
  return query(event);
}

hipError_t Machine::wait(Lock& lock, const Event& event) {
  ++counts.waits;
  work_finished.wait(lock, [&] { return event.reached(); });
  return query(event);
}

void Machine::drain(Lock& lock, DeviceSet which) {
  std::vector<Event> tails;
  for (const auto& stream : streams) {
    if (which[stream->device]) tails.push_back(stream->tail());
  }
  for (const Event& tail : tails) wait(lock, tail);
}

void Machine::map_only(DeviceSet which) {
  if (which == mapped) return;
  mapped = which;
  for (auto& [address, allocation] : allocations) {
    if (allocation.device) allocation.pages->set_accessible((which & allocation.realm()).any());
  }
}

void Machine::run_streams() {
  const Inside inside;
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
  std::vector<Stream*> runnable;
  for (Lock lock(mutex);;) {
    runnable.clear();
    bool polls = false;
    for (const auto& stream : streams) {
      if (held || stream->pending.empty()) continue;
      if (can_run(*stream)) runnable.push_back(stream.get());
      if (stream->pending.front().until) polls = true;
    }
    if (runnable.empty()) {
      map_only({});
      polls ? static_cast<void>(work_added.wait_for(lock, kPollPeriod)) : work_added.wait(lock);
      continue;
    }
    Stream& stream = *runnable[random() % runnable.size()];
    const Operation& operation = stream.pending.front();
    Device& device = devices[stream.device];
    if (operation.is_kernel && due(kernels_to_crash)) device.crashed = true;
    if (operation.run && !device.crashed) {
      map_only(operation.reaches);
      lock.unlock();
      operation.run();
      lock.lock();
    }
    if (operation.clean_up) operation.clean_up();
    stream.pending.pop_front();
    ++stream.finished;
    work_finished.notify_all();
  }
}

Machine& machine() {
  static auto* const instance = new Machine;  // Never destroyed: its thread outlives `main`.
  return *instance;
}

Inside::Inside() { ++depth_inside; }
Inside::~Inside() { --depth_inside; }
bool inside_driver() { return depth_inside != 0; }

bool due(std::optional<std::uint64_t>& countdown) {
  if (!countdown || (*countdown)-- != 0) return false;
  countdown.reset();
  return true;
}

Resources resources() {
  const Lock lock(machine().mutex);
  Resources now = machine().resources;
  now.allocations = machine().allocations.size();
  return now;
}

Counts counts() {
  const Lock lock(machine().mutex);
  return machine().counts;
}

bool has_context(int device) {
  const Lock lock(machine().mutex);
  return machine().devices.at(device).has_context;
}

void hold_streams(bool held) {
  const Lock lock(machine().mutex);
  machine().held = held;
  machine().work_added.notify_one();
}

void poll_patiently(bool patient) {
  const Lock lock(machine().mutex);
  machine().patient = patient;
}

void fail_call(std::uint64_t skipped) {
  const Lock lock(machine().mutex);
  machine().calls_to_fault = skipped;
}

void crash_kernel(std::uint64_t skipped) {
  const Lock lock(machine().mutex);
  machine().kernels_to_crash = skipped;
}

bool fault_pending() {
  const Lock lock(machine().mutex);
  return machine().calls_to_fault || machine().kernels_to_crash;
}

void withdraw_faults() {
  const Lock lock(machine().mutex);
  machine().calls_to_fault = machine().kernels_to_crash = std::nullopt;
}

void reset() {
  withdraw_faults();
  hold_streams(false);
  poll_patiently(false);
  Machine& m = machine();
  Lock lock(m.mutex);
  m.drain(lock, DeviceSet().set());
  for (Device& device : m.devices) {
    device.has_context = device.crashed = false;
    device.peers.reset();
  }
}

}  // namespace ferry::emulation
