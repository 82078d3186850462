#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ferry::harness {

/// `text` with control characters and broken UTF-8 escaped, so that a terminal only shows it.
std::string printable(std::string_view text);
/// As in "1.5 GiB".
std::string size_text(std::int64_t bytes);
/// Of a fraction, as in "85%".
std::string percent_text(double fraction);
/// With three significant digits at least, and no exponent.
std::string figure_text(double value);
/// Each line of `text` behind `prefix`, and ended by a newline.
std::string indented(std::string_view text, std::string_view prefix);

}  // namespace ferry::harness
