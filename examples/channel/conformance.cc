// Holds the plugin that the argument names to Ferry's conformance suite.

#include <algorithm>
#include <iostream>

#include <tests/conformance/suite.h>

int main(int argc, char** argv) {
  using namespace ferry::conformance;
  if (argc != 2) {
    std::cerr << "usage: arena-conformance PLUGIN\n";
    return 2;
  }

  ferry::Engine engine({.plugins = std::vector<std::string>{argv[1]}});
  const auto arena = std::ranges::find(engine.memories(), "arena", &ferry::MemoryInfo::name);
  const std::vector<Place> places{host_place(), place_in(engine, arena->memory)};
  const std::vector<std::string> failures = run_cases(
      engine, {.from = places, .to = places}, Seeds{.first = 0, .count = 200}.or_environment());
  for (const std::string& failure : failures) std::cout << failure << '\n';

  // A channel that declined everything would pass too, so see that this one took part.
  const std::vector<ferry::ChannelReport> channels = engine.channels();
  const auto commands = std::ranges::find(channels, "arena", &ferry::ChannelReport::name)->commands;
  std::cout << failures.size() << " cases failed; the channel ran " << commands << " steps\n";
  return failures.empty() && commands != 0 ? 0 : 1;
}
