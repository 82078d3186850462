#include "harness/bench/peers.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "harness/support/child.h"
#include "harness/support/input_error.h"

namespace ferry::harness {
namespace {

constexpr std::string_view kPrefix = "ferry-peer-";
constexpr Seconds kPatience{60};

/// The line that is the program's own, among whatever its libraries print.
std::optional<PeerResult> read_answer(const std::string& name, const std::string& output) {
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string word;
    std::string rest;
    std::getline(words >> word >> std::ws, rest);
    if (word == "failed:") return PeerResult{.name = name, .error = rest};
    if (double time = 0; word == "microseconds:" && std::istringstream(rest) >> time && time > 0) {
      return PeerResult{.name = name, .time = Microseconds(time)};
    }
  }
  return {};
}

}  // namespace

Peers find_peers(const std::vector<std::string>& names) {
  const std::filesystem::path folder = own_program().parent_path();
  std::set<std::string> found{std::string(kDriverPeer)};
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string file = entry.path().filename();
    if (file.starts_with(kPrefix)) found.insert(file.substr(kPrefix.size()));
  }
  for (const std::string& name : names) {
    if (found.contains(name)) continue;
    throw InputError("--peer: there is no {}{} in '{}'; the baselines at hand are {}", kPrefix,
                     name, folder.string(), fmt::join(found, ", "));
  }
  if (names.empty() && found.size() == 1) {
    fmt::print(stderr, "ferry: the only baseline is the driver; build the target ferry_peers\n");
  }

  Peers peers;
  if (!names.empty()) found = {names.begin(), names.end()};
  peers.driver = found.erase(std::string(kDriverPeer)) > 0;
  for (const std::string& name : found) {
    peers.programs.push_back({name, folder / (std::string(kPrefix) + name)});
  }
  return peers;
}

std::optional<PeerResult> run_peer(const PeerProgram& program, const Case& spec, const Route& route,
                                   const Setup& setup, Seconds budget) {
  try {
    const std::string workload = '[' + spec.text + ']';
    const Descriptor file(checked(memfd_create("workload", MFD_CLOEXEC), "make a file"));
    move_all(workload.size(), "write the case", [&](std::size_t done) {
      return write(file.number(), &workload[done], workload.size() - done);
    });
    std::vector<std::string> command{program.path,
                                     fmt::format("/proc/{}/fd/{}", getpid(), file.number()),
                                     route.name, fmt::to_string(budget.count()), setup.provider};
    command.insert(command.end(), setup.plugins.begin(), setup.plugins.end());
    return read_answer(program.name, Child(command, kPatience + 10 * budget).output());
  } catch (const Error& error) {
    return PeerResult{.name = program.name, .error = error.what()};
  }
}

}  // namespace ferry::harness
