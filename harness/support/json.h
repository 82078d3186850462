#pragma once

// Strict reading of JSON, in which every call throws `InputError` with the place and the cause.
// Only json.cc includes the library, which is slow to compile.

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::harness {

/// The values from `least` to `most`, both included.
struct Bounds {
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// A value in a document, and the words that lead a reader to it.
class JsonValue {
 public:
  JsonValue(const nlohmann::json& value, std::string place, std::string path = {})
      : value_(&value), place_(std::move(place)), path_(std::move(path)) {}

  /// The same value as the start of a new path.
  JsonValue called(std::string place) const { return {*value_, std::move(place)}; }

  /// A null counts as absent: scripts write it for what they leave out.
  std::optional<JsonValue> find(std::string_view key) const;
  JsonValue at(std::string_view key) const;
  /// Refuses any other key of this object. `holder` names what has these keys.
  void allow_only(const std::vector<std::string_view>& keys, std::string_view holder) const;
  std::vector<JsonValue> items(Bounds count) const;

  bool boolean() const;
  double number(double least, double most) const;
  std::int64_t integer(Bounds bounds) const;
  std::vector<std::int64_t> integers(Bounds count, Bounds bounds) const;
  std::string text() const;
  /// The value as JSON.
  std::string dump() const;
  /// The enumerator whose number is the position of this text among `names`.
  template <class Enum>
  Enum choice(std::initializer_list<std::string_view> names) const {
    return static_cast<Enum>(position_in(names));
  }

  /// Throws, with `complaint` behind the value's place.
  [[noreturn]] void refuse(std::string_view complaint) const;
  /// Throws, saying what the value must be and what it is.
  [[noreturn]] void expect(std::string_view wanted) const;

 private:
  std::size_t position_in(std::initializer_list<std::string_view> names) const;

  const nlohmann::json* value_;
  std::string place_;
  std::string path_;
};

/// Parsed text, which may have comments. Refuses what JSON readers commonly let pass: repeated keys
/// and deep nesting.
class JsonDocument {
 public:
  /// It holds a list. Messages call the whole `subject`, and each entry `entry` and its number.
  JsonDocument(std::string_view text, std::string subject, std::string_view entry);

  JsonValue root() const { return {*root_, subject_}; }

 private:
  std::string subject_;
  std::shared_ptr<const nlohmann::json> root_;
};

/// `text` as a JSON string, in ASCII.
std::string json_string(std::string_view text);

}  // namespace ferry::harness
