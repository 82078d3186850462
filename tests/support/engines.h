#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ferry/ferry.h"

namespace ferry::test {

inline EngineOptions host_options() { return {.plugins = std::vector<std::string>()}; }

#ifdef FERRY_HIP_PLUGIN
/// With the HIP plugin that the test program was built for: a real GPU's, or the emulation's.
inline EngineOptions device_options() {
  return {.plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}};
}
#endif

/// Null if the machine lacks what a plugin needs.
inline std::unique_ptr<Engine> try_engine(const EngineOptions& options) {
  try {
    return std::make_unique<Engine>(options);
  } catch (const Error& error) {
    if (error.code() != Code::unsupported || error.status().message().starts_with("cannot load"))
      throw;
    return nullptr;
  }
}

}  // namespace ferry::test
