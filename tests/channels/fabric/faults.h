#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

namespace ferry::test {

/// For `NetworkOptions::library`: libfabric, with a hook before each of its calls.
inline constexpr const char* kFaultyLibrary = "libfaulty-fabric.so";

/// What that library does. Set it only while no engine uses the library.
struct Faults {
  /// Gives 0 to let the named call through, or what it should return instead. "completion" names
  /// a lone successful completion of a send or an RMA, which then turns into an error.
  std::function<int(std::string_view call)> before{};
  /// May change each message on its way out.
  std::function<void(std::span<std::byte> message)> tamper{};
  /// Replaces the modes of registration that the caller offers.
  std::function<int(int modes)> offer{};
  /// Modes of registration that it demands and checks, though the provider has no need of them.
  int demands = 0;
  /// Whether it claims FI_HMEM, but refuses every GPU's memory.
  bool claims_devices = false;
};

struct Tallies {
  std::atomic<int> open_objects = 0;
  /// Calls that ignored what it demands.
  std::atomic<int> breaches = 0;
};

}  // namespace ferry::test

/// Look these up: if the library were linked, libfabric would call it in place of itself.
extern "C" ferry::test::Faults* ferry_test_faults();
extern "C" ferry::test::Tallies* ferry_test_tallies();
