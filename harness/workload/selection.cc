#include "harness/workload/selection.h"

#include <algorithm>

#include "harness/support/input_error.h"

namespace ferry::harness {
namespace {

template <class Item>
bool contains(const std::vector<Item>& items, const Item& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

void require_each(const std::vector<std::string>& names, const std::vector<Case>& cases,
                  std::string Case::*label, std::string_view option) {
  for (const std::string& name : names) {
    if (std::none_of(cases.begin(), cases.end(),
                     [&](const Case& spec) { return spec.*label == name; })) {
      throw InputError("--{0}: the workload has no {0} '{1}'", option, name);
    }
  }
}

}  // namespace

bool Selection::takes(const std::string& name, const std::string& group) const {
  return (cases.empty() && groups.empty()) || contains(cases, name) || contains(groups, group);
}

std::vector<Case> select(std::vector<Case> cases, const Selection& selection) {
  const std::vector<Route> routes = parse_route_options(selection.routes);
  require_each(selection.cases, cases, &Case::name, "case");
  require_each(selection.groups, cases, &Case::group, "group");
  std::erase_if(cases, [&](const Case& spec) { return !selection.takes(spec.name, spec.group); });
  if (routes.empty()) return cases;
  if (selection.impose_routes) {
    for (Case& spec : cases) spec.routes = routes;
    return cases;
  }

  for (const Route& route : routes) {
    if (std::none_of(cases.begin(), cases.end(),
                     [&](const Case& spec) { return contains(spec.routes, route); })) {
      throw InputError(
          "--route: none of the chosen cases has the route '{}'; --on runs them on it all the same",
          route.name);
    }
  }
  for (Case& spec : cases) {
    std::erase_if(spec.routes, [&](const Route& route) { return !contains(routes, route); });
  }
  std::erase_if(cases, [](const Case& spec) { return spec.routes.empty(); });
  return cases;
}

std::vector<Route> parse_route_options(const std::vector<std::string>& names) {
  std::vector<Route> routes;
  for (const std::string& name : names) {
    const std::optional<Route> route = parse_route(name);
    if (!route) {
      throw InputError("the route '{}' must be {}; quote it, or the shell takes the '>'", name,
                       kRouteForm);
    }
    if (!contains(routes, *route)) routes.push_back(*route);
  }
  return routes;
}

}  // namespace ferry::harness
