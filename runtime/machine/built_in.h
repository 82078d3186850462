#pragma once

#include <string>
#include <vector>

#include "ferry/channel/plugin.h"

namespace ferry::runtime {

/// The plugins that come with Ferry. Defined outside the runtime, which knows no channel by name.
struct BuiltInPlugins {
  /// Always started, in this order. The first offers ordinary host memory as memory 0.
  std::vector<const PluginTable*> linked;
  /// File names to look for beside the library. Any may be missing.
  std::vector<std::string> loadable;
  /// Likewise, but the options ask for them, so none may be missing.
  std::vector<std::string> required;
};

BuiltInPlugins built_in_plugins(const EngineOptions& options);

}  // namespace ferry::runtime
