#pragma once

// SVG charts. They take their colours and type from `chart_style`.

#include <cstdint>
#include <span>

#include "harness/report/markup.h"
#include "harness/report/scores.h"

namespace ferry::harness {

/// CSS, for light and dark screens. The classes c0 to c9 set a series' `color`; c0 is Ferry's.
Markup chart_style();
inline constexpr std::size_t kColours = 10;

/// How far along its track a bar reaches when it is as fast as the yardstick.
inline constexpr double kYardstickAt = 0.8;
/// The time that a row's bars are drawn against: its ceiling, or else the shortest. It is `sound`.
Microseconds yardstick_of(const Result& row);

/// "host → device", for "host>device".
std::string arrowed(std::string_view route);
/// With a unit, as in "1.25 ms".
std::string duration_text(Microseconds time);

/// For each route and group, bars for Ferry and its best peer against the ceiling. `notes` go
/// below.
Markup headline_chart(std::span<const Result> results, const std::vector<std::string>& notes);

enum class Measure : std::uint8_t { bandwidth, time };

/// Rows that are `sound` and not empty, against their payloads: a colour for each of `groups`.
Markup size_chart(const std::vector<Rows>& groups, Measure measure);

}  // namespace ferry::harness
