#include "channels/fabric/link/post_office.h"

#include <cstring>

namespace ferry::fabric {
namespace {

constexpr std::size_t kPostedReceives = 32;

}  // namespace

PostOffice::PostOffice(const Provider& provider, Handlers handlers)
    : provider_(provider),
      handlers_(std::move(handlers)),
      endpoint_(std::make_unique<Endpoint>(provider)) {}

PostOffice::~PostOffice() {
  if (provider_.has_mode(FI_MR_ENDPOINT)) {
    for (Frame& frame : frames_) frame.registration = {};
  }
  endpoint_.reset();
  frames_.clear();
}

PostOffice::Frame& PostOffice::new_frame(bool receives) {
  Frame& frame = frames_.emplace_back();
  frame.receives = receives;
  try {
    frame.registration = provider_.enroll_local(frame.bytes.data(), frame.bytes.size(),
                                                FI_SEND | FI_RECV, endpoint_->handle());
  } catch (...) {
    frames_.pop_back();
    throw;
  }
  return frame;
}

PostOffice::Address PostOffice::address_of(const ByteVector& name) {
  if (const auto known = addresses_.find(name); known != addresses_.end()) {
    return known->second.lock();
  }
  Address address(new fi_addr_t(endpoint_->insert(name)), [this, name](const fi_addr_t* unused) {
    if (endpoint_) endpoint_->remove(*unused);
    addresses_.erase(name);
    delete unused;
  });
  addresses_[name] = address;
  return address;
}

bool PostOffice::send(const Address& to, const FrameHeader& header, Bytes body) {
  if (to_send_.empty()) to_send_.push_back(&new_frame(false));
  Frame& frame = *to_send_.back();
  std::memcpy(frame.bytes.data(), &header, sizeof header);
  std::ranges::copy(body, &frame.bytes[sizeof header]);
  const Bytes message(frame.bytes.data(), sizeof header + body.size());
  if (!endpoint_->send(message, frame.registration, *to, frame)) return false;
  frame.to = to;
  to_send_.pop_back();
  return true;
}

void PostOffice::post_receives() {
  for (; receive_frames_ < kPostedReceives; ++receive_frames_) {
    to_receive_.push_back(&new_frame(true));
  }
  for (; !to_receive_.empty(); to_receive_.pop_back()) {
    Frame& frame = *to_receive_.back();
    if (!endpoint_->receive(frame.bytes, frame.registration, frame)) return;
  }
}

bool PostOffice::poll() {
  post_receives();
  const std::span<const Completion> completions = endpoint_->poll();
  for (const Completion& completion : completions) {
    if (completion.context == nullptr) continue;
    Frame& frame = *static_cast<Frame*>(completion.context);
    FrameHeader header;
    std::memcpy(&header, frame.bytes.data(), sizeof header);
    if (!frame.receives) {
      frame.to.reset();
      to_send_.push_back(&frame);
      handlers_.sent(header.link, completion.error);
      continue;
    }
    // A frame that is lost or dropped leaves a gap, and its link falls silent.
    to_receive_.push_back(&frame);
    if (completion.error == 0 && completion.length >= sizeof header &&
        header.magic == FrameHeader::kMagic) {
      handlers_.received(header,
                         Bytes(frame.bytes).first(completion.length).subspan(sizeof header));
    }
  }
  return !completions.empty();
}

}  // namespace ferry::fabric
