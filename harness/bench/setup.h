#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace ferry::harness {

/// What the command line says of the engine, of files and of the second process.
struct Setup {
  std::vector<std::string> plugins{};
  std::size_t traced_transfers = 0;

  std::string provider = "tcp";
  std::string interface = "lo";
  bool no_ipc = false;  ///< The second process does not let its device's memory be mapped.

  std::string directory = "/var/tmp";  ///< Unlike /tmp, it is on a disk nearly everywhere.
  bool cold = false;                   ///< Files leave the page cache before each timed run.
  bool durable = false;                ///< The time of a write includes a flush.
};

}  // namespace ferry::harness
