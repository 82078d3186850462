#include "tests/conformance/suite.h"

#include <cstdlib>
#include <deque>

#include "tests/conformance/case.h"

namespace ferry::conformance {
namespace {

constexpr std::size_t kInFlight = 8;
constexpr std::size_t kEnoughFailures = 5;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

enum class Style : std::uint8_t { independent, gated, chained };

/// Each event completes with its transfer's status, once its case can be checked.
std::vector<Event> submit_all(Engine& engine, std::deque<Case>& cases, Style style) {
  UserEvent gate;
  std::vector<Event> events;
  Events after;
  if (style == Style::gated) after = {gate};
  for (Case& drawn : cases) {
    events.push_back(drawn.submit(engine, after));
    if (style == Style::gated) {
      events.back() = Event::merge({events.back(), drawn.spoil_source_when_free(events.back())});
    }
    if (style == Style::chained && !drawn.may_fail()) after = {events.back()};
  }
  gate.trigger();
  return events;
}

std::string plan_of(Engine& engine, const Transfer& transfer) {
  try {
    return "\n" + engine.explain(transfer);
  } catch (const Error&) {
    return {};  // Its status already says why there is no plan.
  }
}

}  // namespace

Seeds Seeds::or_environment() const {
  return {setting("FERRY_SEED", first), setting("FERRY_CASES", count)};
}

std::vector<std::string> run_cases(Engine& engine, const Scope& scope, Seeds seeds) {
  std::vector<std::string> failures;
  const std::uint64_t end = seeds.first + seeds.count;
  for (std::uint64_t seed = seeds.first; seed < end && failures.size() < kEnoughFailures;) {
    const auto style = static_cast<Style>(seed / kInFlight % 3);
    std::deque<Case> cases;
    while (cases.size() < kInFlight && seed < end) cases.emplace_back(scope, seed++);
    const std::vector<Event> events = submit_all(engine, cases, style);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const std::string wrong = cases[i].check(events[i].wait());
      if (!wrong.empty()) failures.push_back(wrong + plan_of(engine, cases[i].transfer()));
    }
  }
  return failures;
}

}  // namespace ferry::conformance
