#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace ferry {

/// Why a call or a transfer failed.
enum class Code : std::uint8_t {
  ok,
  invalid_argument,  ///< The request contradicts itself or its views.
  limit_exceeded,    ///< The request is past a limit in `limits.h` or `EngineOptions`.
  unsupported,       ///< The machine lacks a memory or a channel that the request needs.
  out_of_memory,
  bad_index,     ///< An index lay outside its target.
  device_error,  ///< A driver call or a kernel failed.
  cancelled,     ///< By `Event::cancel`, by shutdown, or by a user event dropped untriggered.
  busy,          ///< Too many transfers are in flight; see `Engine::room`.
  user_error,    ///< For `UserEvent::fail`, or the user's own code threw.
  io_error,      ///< A call on a file failed, or the file is shorter than its region.
  peer_error,    ///< Another engine died, fell silent, refused a request or sent a bad one.
};

/// The outcome of a transfer: success, or a code and a message that names the cause.
class Status {
 public:
  Status() = default;
  Status(Code code, std::string message, bool destination_unspecified = false)
      : code_(code), unspecified_(destination_unspecified), message_(std::move(message)) {}

  bool ok() const { return code_ == Code::ok; }
  Code code() const { return code_; }
  const std::string& message() const { return message_; }
  /// Whether the transfer failed after it began to write. If not, its destination is untouched.
  bool destination_unspecified() const { return unspecified_; }
  /// Throws `Error` unless `ok()`.
  void check() const;

 private:
  Code code_ = Code::ok;
  bool unspecified_ = false;
  std::string message_;
};

/// Thrown by calls that return no event: building a layout or a view, allocating, preparing.
class Error : public std::runtime_error {
 public:
  Error(Code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  Code code() const { return code_; }
  Status status() const { return {code_, what()}; }

 private:
  Code code_;
};

inline void Status::check() const {
  if (!ok()) throw Error(code_, message_);
}

}  // namespace ferry
