#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace ferry::fuzz {

using Input = std::vector<std::byte>;

/// Something that reads untrusted bytes, with a check of what it makes of them.
struct Target {
  const char* name;
  /// Throws, or trips a sanitizer, if an input is mishandled. Says whether the input was accepted.
  bool (*run)(std::span<const std::byte> input);
  /// Inputs to mutate.
  std::vector<Input> (*examples)();
};

Target descriptors();
Target workloads();
Target handles();
Target records();
Target recipes();

/// Those that this build has.
inline std::vector<Target> targets() {
  std::vector<Target> all{descriptors()};
#ifdef FERRY_FUZZ_WORKLOADS
  all.push_back(workloads());
#endif
#ifdef FERRY_FUZZ_NETWORK
  all.insert(all.end(), {handles(), records(), recipes()});
#endif
  return all;
}

inline void insist(bool holds, const std::string& promise) {
  if (!holds) throw std::logic_error("broken promise: " + promise);
}

}  // namespace ferry::fuzz
