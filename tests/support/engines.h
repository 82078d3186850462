#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ferry/ferry.h"

namespace ferry::test {

inline EngineOptions host_options() { return {.plugins = std::vector<std::string>()}; }

/// The file of the HIP plugin that the test program was built for: a GPU's, or the emulation's.
const char* hip_plugin();

inline EngineOptions device_options() {
  return {.plugins = std::vector<std::string>{hip_plugin()}};
}

/// Null if the plugin loads, but finds no GPU.
inline std::unique_ptr<Engine> try_engine(const EngineOptions& options) {
  try {
    return std::make_unique<Engine>(options);
  } catch (const Error& error) {
    if (error.code() != Code::unsupported || error.status().message().starts_with("cannot load")) {
      throw;
    }
    return nullptr;
  }
}

}  // namespace ferry::test
