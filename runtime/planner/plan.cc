#include "runtime/planner/plan.h"

#include <array>
#include <sstream>

#include "runtime/model/refusal.h"

namespace ferry::runtime {
namespace {

/// Long lists are shown by their first few entries.
constexpr std::size_t kShown = 4;

template <class Item, class Print>
void print_some(std::ostream& out, std::span<const Item> items, std::string_view indent,
                std::string_view noun, Print print) {
  for (const Item& item : items.first(std::min(items.size(), kShown))) print(item);
  if (items.size() > kShown) {
    out << indent << "and " << items.size() - kShown << " more " << noun << '\n';
  }
}

std::string_view shape_name(const Step& step) {
  if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
    if (indirect->nest.element == 0) return "index check";
    return !indirect->scatter ? "gather" : indirect->gather ? "gather and scatter" : "scatter";
  }
  constexpr std::array kNames{"affine pairs", "transpose", "", "fill"};
  return kNames.at(step.shape.index());
}

void print(std::ostream& out, const Nest& nest) {
  out << "      " << nest.element << " B";
  for (const Axis& axis : nest.axes) {
    out << " x " << axis.extent << " (strides " << axis.from << " > " << axis.to << ')';
  }
  out << '\n';
}

void print(std::ostream& out, const PlannedStep& planned, const Catalog& catalog) {
  const Step& step = planned.step;
  out << "    " << shape_name(step) << ", " << catalog[step.from].name << " > "
      << catalog[step.to].name << ", " << step.bytes << " B";
  if (const Points* points = points_of(step)) {
    if (points->count > 1) out << " at " << points->count << " points";
    if (points->boxes) out << " from a list of " << points->boxes->size() << " boxes";
  }
  if (step.reduction) out << (step.shared ? ", atomic " : ", exclusive ") << step.reduction->name;
  if (step.repeats) out << ", destinations may repeat";
  out << "; on " << catalog.channels[planned.channel]->info().name << " by " << planned.quote.method
      << '\n';
  print_some(out, nests_of(step), "      ", "pairs", [&](const Nest& nest) { print(out, nest); });
}

void print(std::ostream& out, const Leg& leg, const Catalog& catalog) {
  for (const Scratch& scratch : leg.staging) {
    out << ", through " << scratch.bytes << " B of " << catalog[scratch.memory].name;
  }
  out << ":\n";
  for (const Stage& stage : leg.stages) {
    if (&stage != leg.stages.data()) out << "   then\n";
    print_some(out, std::span(stage.steps), "    ", "steps",
               [&](const PlannedStep& step) { print(out, step, catalog); });
  }
}

}  // namespace

std::string route_text(const Plan& plan, const Catalog& catalog) {
  if (plan.legs.empty()) return {};
  const std::vector<Stage>& stages = plan.legs.back().stages;
  std::string route = catalog[stages[0].steps[0].step.from].name;
  for (const Stage& stage : stages) route += " > " + catalog[stage.steps[0].step.to].name;
  return route;
}

std::string to_text(const Plan& plan, const Catalog& catalog) {
  std::ostringstream out;
  out << plan.bytes << " B in " << plan.legs.size() << (plan.legs.size() == 1 ? " leg" : " legs");
  for (const Scratch& scratch : plan.snapshots) {
    out << ", with " << scratch.bytes << " B of snapshots in " << catalog[scratch.memory].name;
  }
  out << '\n';
  print_some(out, std::span(plan.legs), "  ", "legs", [&](const Leg& leg) {
    out << "  leg " << &leg - plan.legs.data() + 1
        << (leg.after_previous ? ", after those before it" : "");
    print(out, leg, catalog);
  });
  if (plan.diagnosis) {
    out << "  only if an index was bad";
    print(out, *plan.diagnosis, catalog);
  }
  return out.str();
}

}  // namespace ferry::runtime
