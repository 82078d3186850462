#pragma once

#include <string>
#include <vector>

#include "harness/workload/case.h"

namespace ferry::harness {

/// The part of a workload that the command line asks for. An empty list takes everything.
struct Selection {
  std::vector<std::string> cases{};
  std::vector<std::string> groups{};
  std::vector<std::string> routes{};
  bool impose_routes = false;  ///< Every case runs on `routes`, whichever it lists.

  /// Whether the case is asked for, by its name or by its group.
  bool takes(const std::string& name, const std::string& group) const;
};

/// Throws `InputError` for a name that matches nothing.
std::vector<Case> select(std::vector<Case> cases, const Selection& selection);
/// The routes of `--route` options. Throws `InputError`.
std::vector<Route> parse_route_options(const std::vector<std::string>& names);

}  // namespace ferry::harness
