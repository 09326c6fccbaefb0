#pragma once

#include <climits>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "base/json.h"

namespace fovea::server {

/// A value in a request's JSON, with its path. Reading it as the wrong type throws a 400 that names the path.
/// A null counts as absent.
class Field {
 public:
  /// Throws an Error for text that is not JSON, or that has too many levels or values.
  static Field parse(std::string_view text);

  /// Such as messages[0].content.
  const std::string& name() const { return name_; }

  explicit operator bool() const { return value_ && !is(Kind::null); }
  bool is_flag() const { return is(Kind::boolean); }
  bool is_number() const { return is(Kind::number); }
  bool is_text() const { return is(Kind::string); }
  bool is_array() const { return is(Kind::array); }
  bool is_object() const { return is(Kind::object); }

  /// A member of an object. Every member of an absent field is absent.
  Field operator[](std::string_view key) const;
  /// The first of these members that is present, or else the last.
  Field first_of(std::initializer_list<std::string_view> keys) const;

  /// Both are empty for an absent field.
  std::vector<Field> items(std::size_t most = SIZE_MAX) const;
  std::vector<std::pair<std::string, Field>> members() const;

  bool flag_or(bool fallback) const;
  const std::string& text() const;
  std::string text_or(std::string_view fallback) const;
  /// The text, which must be one of `words`. The field may be absent only if there is a `fallback`.
  std::string one_of(std::initializer_list<std::string_view> words, const char* fallback = nullptr) const;
  /// Empty if absent.
  std::string short_text(std::size_t most_bytes) const;
  double number(double least, double most) const;
  int integer(int least, int most = INT_MAX) const;
  /// Any whole number of 64 bits, signed or not.
  std::uint64_t bits() const;

  /// Whether it equals the value that `json` spells.
  bool equals(std::string_view json) const;
  std::string json() const;

  /// The message is the name and then `complaint`.
  [[noreturn]] void refuse(std::string_view complaint) const;

 private:
  using Kind = JsonValue::Kind;

  Field(std::shared_ptr<const JsonValue> value, std::string name)
      : value_(std::move(value)), name_(std::move(name)) {}

  bool is(Kind kind) const { return value_ && value_->is(kind); }
  void expect(bool is_as_expected, std::string_view kind) const;
  Field member(std::string_view key, const JsonValue* value) const;

  std::shared_ptr<const JsonValue> value_;  // shares ownership of the whole document
  std::string name_;
};

}  // namespace fovea::server
