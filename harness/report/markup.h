#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "harness/support/text.h"

namespace ferry::harness {

/// HTML or SVG. Text gets into it only by being escaped, so a name can never become a tag.
class Markup {
 public:
  /// For the program's own literals that have braces.
  static Markup trusted(const char* literal) {
    Markup markup;
    markup.text_ = literal;
    return markup;
  }

  /// Appends `pattern`, a literal in fmt's syntax. Of the values, only other `Markup` goes in as it
  /// is. Attributes must be in double quotes.
  template <class... Values>
  Markup& add(const char* pattern, const Values&... values) {
    text_ += fmt::format(fmt::runtime(pattern), safe(values)...);
    return *this;
  }

  const std::string& text() const { return text_; }

 private:
  template <class Value>
  static auto safe(const Value& value) {
    if constexpr (std::is_same_v<Value, Markup>) {
      return std::string_view(value.text_);
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      return escaped(value);
    } else {
      static_assert(std::is_arithmetic_v<Value> && !std::is_same_v<Value, char>);
      return value;
    }
  }

  static std::string escaped(std::string_view text) {
    std::string result;
    for (const char letter : printable(text)) {
      switch (letter) {
        case '&': result += "&amp;"; break;
        case '<': result += "&lt;"; break;
        case '>': result += "&gt;"; break;
        case '"': result += "&quot;"; break;
        default: result += letter;
      }
    }
    return result;
  }

  std::string text_;
};

}  // namespace ferry::harness
