#include "constraints/schema/json.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/utf8.h"
#include "constraints/schema/budget.h"

namespace fovea::schema {
namespace {

/// Builds from the parser's events, so that the bounds apply before the memory is spent.
class TreeReader final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit TreeReader(std::deque<Json>& values) : values_(values) {}

  bool null() override { return scalar(Json::Kind::null, "null"); }
  bool boolean(bool value) override { return scalar(Json::Kind::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override {
    return scalar(Json::Kind::number, std::to_string(value), static_cast<long double>(value));
  }
  bool number_unsigned(std::uint64_t value) override {
    return scalar(Json::Kind::number, std::to_string(value), static_cast<long double>(value));
  }
  bool number_float(double value, const std::string& text) override {
    return scalar(Json::Kind::number, text, value);
  }
  bool string(std::string& text) override { return scalar(Json::Kind::string, text); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_array(std::size_t /*size*/) override { return open(Json::Kind::array); }
  bool start_object(std::size_t /*size*/) override { return open(Json::Kind::object); }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool end_array() override {
    open_.pop_back();
    return true;
  }

  bool end_object() override {
    Json& object = *open_.back();
    object.by_name = object.items;
    std::ranges::sort(object.by_name, {}, &Json::name);
    const auto twice = std::ranges::adjacent_find(object.by_name, {}, &Json::name);
    if (twice != object.by_name.end()) {
      fail("the schema has the key {} twice at {}", excerpt((*twice)->name), object.path());
    }
    return end_array();
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    fail("the schema is not valid JSON: see byte {}", byte);
  }

 private:
  Json& add(Json::Kind kind) {
    if (values_.size() == kMostValues) fail("the schema holds more than {} values", kMostValues);
    Json& value = values_.emplace_back();
    value.kind = kind;
    if (!open_.empty()) {
      Json& parent = *open_.back();
      value.parent = &parent;
      value.name = parent.is(Json::Kind::object) ? key_ : std::to_string(parent.items.size());
      parent.items.push_back(&value);
    }
    return value;
  }

  bool scalar(Json::Kind kind, std::string text, long double number = 0) {
    Json& value = add(kind);
    value.text = std::move(text);
    value.number = number;
    return true;
  }

  bool open(Json::Kind kind) {
    if (open_.size() == kMostLevels) fail("the schema is nested more than {} levels deep", kMostLevels);
    open_.push_back(&add(kind));
    return true;
  }

  std::deque<Json>& values_;
  std::vector<Json*> open_;
  std::string key_;
};

}  // namespace

bool Json::is_whole() const {
  return is(Kind::number) && std::floor(number) == number;
}

bool Json::is_written_as_integer() const {
  return is(Kind::number) && text.find_first_of(".eE") == std::string::npos;
}

const Json* Json::find(std::string_view key) const {
  const auto found = std::ranges::lower_bound(
      by_name, key, {}, [](const Json* item) -> std::string_view { return item->name; });
  return found != by_name.end() && (*found)->name == key ? *found : nullptr;
}

std::string Json::path() const {
  constexpr std::size_t kMostShown = 80;
  if (!parent) return "#";
  std::string result = parent->path() + '/';
  for (std::size_t at = 0; at < name.size(); at += character_at(name, at).size) {
    if (at >= kMostShown) return result + "...";
    const char32_t code = character_at(name, at).code;
    result += code == '~' ? "~0" : code == '/' ? "~1" : code < ' ' ? " " : to_utf8(code);
  }
  return result;
}

std::string Json::canonical() const {
  if (is(Kind::string)) return json_string(text);
  if (is(Kind::number)) return is_written_as_integer() ? text : decimal_digits(static_cast<double>(number));
  if (!is(Kind::array) && !is(Kind::object)) return text;
  std::string result = is(Kind::array) ? "[" : "{";
  for (const Json* item : is(Kind::array) ? items : by_name) {
    if (is(Kind::object)) result += json_string(item->name);
    result += item->canonical() + ',';
  }
  return result + ']';
}

Document::Document(std::string_view text) {
  if (text.size() > kMostBytes) fail("the schema has {} bytes, and the limit is {}", text.size(), kMostBytes);
  // The parser would take a zero byte for the end.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    fail("the schema is not valid JSON: see byte {}", zero + 1);
  }
  TreeReader reader(values_);
  nlohmann::json::sax_parse(text, &reader);
}

std::string decimal_digits(double number) {
  if (number == 0) return "0";
  std::array<char, 400> digits;
  char* const first = digits.data();
  char* const last = first + digits.size();
  constexpr auto kFixed = std::chars_format::fixed;
  return {first, std::floor(number) == number ? std::to_chars(first, last, number, kFixed, 0).ptr
                                              : std::to_chars(first, last, number, kFixed).ptr};
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump();
}

}  // namespace fovea::schema
