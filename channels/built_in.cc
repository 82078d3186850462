#include "runtime/machine/built_in.h"

#include "channels/host/plugin.h"

namespace ferry::runtime {

BuiltInPlugins built_in_plugins() {
  return {.linked = {&host::plugin_table()},
          .loadable = {"libferry-hip-nvidia.so", "libferry-hip-amd.so"}};
}

}  // namespace ferry::runtime
