#include "runtime/machine/built_in.h"

#include "channels/file/plugin.h"
#include "channels/host/plugin.h"

namespace ferry::runtime {

BuiltInPlugins built_in_plugins(const EngineOptions& options) {
  BuiltInPlugins plugins{.linked = {&host::plugin_table(), &file::plugin_table()},
                         .loadable = {"libferry-hip-nvidia.so", "libferry-hip-amd.so"},
                         .required = {}};
  if (options.network) plugins.required.emplace_back("libferry-fabric.so");
  return plugins;
}

}  // namespace ferry::runtime
