#pragma once

#include <climits>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fovea::server {

/// A place in a request's JSON. Reading it as something that it is not throws a 400 that names it.
/// A null counts as absent.
class Field {
 public:
  /// Refuses text that is not JSON, or that has too many levels or values. A whole body has no name.
  static Field parse(std::string_view text, const std::string& name = "");

  /// Such as messages[0].content.
  const std::string& name() const { return name_; }

  explicit operator bool() const;
  bool is_flag() const;
  bool is_number() const;
  bool is_text() const;
  bool is_array() const;
  bool is_object() const;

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
  using Tree = nlohmann::ordered_json;

  Field(std::shared_ptr<const Tree> value, std::string name)
      : value_(std::move(value)), name_(std::move(name)) {}

  void expect(bool is_as_expected, std::string_view kind) const;
  Field member(std::string_view key, const Tree* value) const;

  std::shared_ptr<const Tree> value_;  // shares ownership of the whole document
  std::string name_;
};

}  // namespace fovea::server
