#include "ferry/channel/plugin.h"

const ferry::PluginTable* ferry_plugin() {
  static constexpr ferry::PluginTable kTable{
      .name = "hip", .create = [](const ferry::PluginContext&) -> std::unique_ptr<ferry::Plugin> {
        throw ferry::Error(ferry::Code::unsupported, "the HIP channel is not written yet");
      }};
  return &kTable;
}
