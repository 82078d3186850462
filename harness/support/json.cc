#include "harness/support/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/support/input_error.h"

namespace ferry::harness {
namespace {

using nlohmann::json;

constexpr std::size_t kMaxDepth = 8;

std::string shortened(std::string_view text, std::size_t most) {
  return text.size() <= most ? std::string(text) : fmt::format("{}...", text.substr(0, most));
}

/// A first pass over the text, which builds nothing.
class Screen : public json::json_sax_t {
 public:
  Screen(std::string_view subject, std::string_view entry) : subject_(subject), entry_(entry) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (keys_.back().insert(name).second) return true;
    throw InputError("{} {}: the key '{}' appears twice", entry_, entries_, shortened(name, 60));
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    const std::string_view message = error.what();
    throw InputError("{} is not JSON: {}", subject_,
                     shortened(message.substr(message.find(' ') + 1), 300));
  }

 private:
  bool enter() {
    if (keys_.size() == 1) ++entries_;
    if (keys_.size() == kMaxDepth) {
      throw InputError("{} {}: lists and objects nest more than {} deep", entry_, entries_,
                       kMaxDepth);
    }
    keys_.emplace_back();
    return true;
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::string_view subject_;
  std::string_view entry_;
  std::vector<std::set<std::string>> keys_;
  std::size_t entries_ = 0;
};

/// Also takes 4.0 and 1e6, as scripts write them, while a double holds the number exactly.
std::optional<std::int64_t> whole_number(const json& value) {
  if (value.is_number_float()) {
    const auto real = value.get<double>();
    if (std::trunc(real) != real || std::abs(real) >= 0x1p53) return {};
  } else if (!value.is_number() ||
             (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX)) {
    return {};
  }
  return value.get<std::int64_t>();
}

}  // namespace

JsonDocument::JsonDocument(std::string_view text, std::string subject, std::string_view entry)
    : subject_(std::move(subject)) {
  // The library would take a zero byte for the end of the text.
  if (text.find('\0') != std::string_view::npos) {
    throw InputError("{} holds zero bytes: save it as UTF-8 text", subject_);
  }
  Screen screen(subject_, entry);
  json::sax_parse(text, &screen, json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  root_ = std::make_shared<const json>(
      json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true));
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  if (!value_->is_object()) expect("an object");
  const auto member = value_->find(std::string(key));
  if (member == value_->end() || member->is_null()) return {};
  return JsonValue(*member, place_, fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key));
}

JsonValue JsonValue::at(std::string_view key) const {
  std::optional<JsonValue> member = find(key);
  if (!member) refuse(fmt::format("lacks the key '{}'", key));
  return *member;
}

void JsonValue::allow_only(const std::vector<std::string_view>& keys,
                           std::string_view holder) const {
  if (!value_->is_object()) expect("an object");
  for (const auto& member : value_->items()) {
    if (std::find(keys.begin(), keys.end(), member.key()) != keys.end()) continue;
    refuse(fmt::format("has the unknown key '{}'; {} takes {}", shortened(member.key(), 60), holder,
                       fmt::join(keys, ", ")));
  }
}

std::vector<JsonValue> JsonValue::items(Bounds count) const {
  if (!value_->is_array()) expect("a list");
  const auto size = std::ssize(*value_);
  if (size < count.least || size > count.most) {
    const std::string range = count.least == count.most ? "" : fmt::format(" to {}", count.most);
    refuse(fmt::format("must have {}{} entries, but has {}", count.least, range, size));
  }
  std::vector<JsonValue> result;
  result.reserve(value_->size());
  for (const json& item : *value_) {
    result.emplace_back(item, place_, fmt::format("{}[{}]", path_, result.size()));
  }
  return result;
}

bool JsonValue::boolean() const {
  if (!value_->is_boolean()) expect("true or false");
  return value_->get<bool>();
}

double JsonValue::number(double least, double most) const {
  if (!value_->is_number() || value_->get<double>() < least || value_->get<double>() > most) {
    expect(fmt::format("a number from {} to {}", least, most));
  }
  return value_->get<double>();
}

std::int64_t JsonValue::integer(Bounds bounds) const {
  const std::optional<std::int64_t> number = whole_number(*value_);
  if (!number || *number < bounds.least || *number > bounds.most) {
    expect(fmt::format("a whole number from {} to {}", bounds.least, bounds.most));
  }
  return *number;
}

std::vector<std::int64_t> JsonValue::integers(Bounds count, Bounds bounds) const {
  std::vector<std::int64_t> numbers;
  for (const JsonValue& item : items(count)) numbers.push_back(item.integer(bounds));
  return numbers;
}

std::string JsonValue::text() const {
  if (!value_->is_string()) expect("text");
  return value_->get<std::string>();
}

std::string JsonValue::dump() const { return value_->dump(); }

std::size_t JsonValue::position_in(std::initializer_list<std::string_view> names) const {
  const auto* found = std::find(names.begin(), names.end(), text());
  if (found == names.end()) expect(fmt::format("one of {}", fmt::join(names, ", ")));
  return static_cast<std::size_t>(found - names.begin());
}

void JsonValue::refuse(std::string_view complaint) const {
  if (path_.empty()) throw InputError("{} {}", place_, complaint);
  throw InputError("{}: '{}' {}", place_, path_, complaint);
}

void JsonValue::expect(std::string_view wanted) const {
  refuse(fmt::format("must be {}, but is {}", wanted, shortened(dump(), 60)));
}

std::string json_string(std::string_view text) {
  return json(text).dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

}  // namespace ferry::harness
