#include "channels/hip/streams.h"

#include <utility>

namespace ferry::hip {
namespace {

constexpr std::size_t kRelays = 4;
/// The channel's streams: one for each direction and urgency, and an urgent one for uploads.
constexpr std::size_t kNormalStreams = 3;
constexpr std::size_t kUrgentStreams = 4;

hipStream_t live_stream(void* handle) {
  const auto stream = static_cast<hipStream_t>(handle);
  if (is_capturing(stream)) {
    throw Error(Code::unsupported, "`stream` is being captured into a graph");
  }
  return stream;
}

}  // namespace

DeviceStreams::~DeviceStreams() {
  if (relays_.empty()) return;
  device_.within([&] {
    relays_.clear();
    device_.streams.clear();
  });
}

void DeviceStreams::watch_stream(void* stream, Reached reached) {
  const DeviceScope scope = device_.enter();
  watcher_.watch(device_, live_stream(stream), std::move(reached));
}

void DeviceStreams::watch_event(void* event, Reached reached) {
  if (event == nullptr) throw Error(Code::invalid_argument, "`event` is null");
  const DeviceScope scope = device_.enter();
  const std::lock_guard lock(mutex_);
  hipStream_t relay = pick_relay();
  check(hipStreamWaitEvent(relay, static_cast<hipEvent_t>(event), 0),
        "wait for the caller's event");
  watcher_.watch(device_, relay, std::move(reached));
}

Streams::Release DeviceStreams::hold(void* stream, std::uint32_t* status) {
  const DeviceScope scope = device_.enter();
  hipStream_t held = live_stream(stream);
  check_status_word(status);
  prepare_for_holds();
  return holds_.hold(device_, held, status);
}

void DeviceStreams::make_relays() {
  relays_.reserve(kRelays);
  while (relays_.size() < kRelays) relays_.emplace_back(make_stream(false).release());
}

hipStream_t DeviceStreams::pick_relay() {
  make_relays();
  for (const Relay& relay : relays_) {
    if (hipStreamQuery(relay.get()) == hipSuccess) return relay.get();
    forget_error();
  }
  return relays_[next_relay_++ % relays_.size()].get();
}

void DeviceStreams::prepare_for_holds() {
  const std::lock_guard lock(mutex_);
  if (prepared_) return;
  check_hold_settings();
  make_relays();
  device_.streams.add(false, kNormalStreams);
  device_.streams.add(true, kUrgentStreams);
  prepared_ = true;
}

void DeviceStreams::check_status_word(const std::uint32_t* status) const {
  if (status == nullptr) return;
  const Whereabouts place = whereabouts(status);
  const bool reachable =
      place.kind == Whereabouts::Kind::pinned ? !place.aliased : place.is_on(device_.number());
  if (!reachable || bits_of(status) % sizeof *status != 0) {
    throw Error(Code::invalid_argument,
                "`status` must be an aligned word in the device's memory or in pinned memory");
  }
}

}  // namespace ferry::hip
