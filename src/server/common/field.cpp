#include "server/common/field.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "server/api_error.h"
#include "server/common/json_tree.h"

namespace fovea::server {

Field Field::parse(std::string_view text, const std::string& name) {
  Field field(nullptr, name);
  field.value_ = std::make_shared<const Tree>(parse_json_tree(text, field));
  return field;
}

Field::operator bool() const {
  return value_ && !value_->is_null();
}

bool Field::is_flag() const {
  return value_ && value_->is_boolean();
}

bool Field::is_number() const {
  return value_ && value_->is_number();
}

bool Field::is_text() const {
  return value_ && value_->is_string();
}

bool Field::is_array() const {
  return value_ && value_->is_array();
}

bool Field::is_object() const {
  return value_ && value_->is_object();
}

Field Field::member(std::string_view key, const Tree* value) const {
  return {{value_, value}, fmt::format("{}{}{}", name_, name_.empty() ? "" : ".", key)};
}

Field Field::operator[](std::string_view key) const {
  if (!*this) return member(key, nullptr);
  expect(is_object(), "an object");
  const auto found = value_->find(std::string(key));
  return member(key, found == value_->end() ? nullptr : &*found);
}

Field Field::first_of(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys) {
    if (Field field = (*this)[key]) return field;
  }
  return (*this)[*std::rbegin(keys)];
}

std::vector<Field> Field::items(std::size_t most) const {
  if (!*this) return {};
  expect(is_array(), "an array");
  if (value_->size() > most) refuse(fmt::format("has {} items, more than {}", value_->size(), most));
  std::vector<Field> result;
  for (const Tree& item : *value_)
    result.push_back({{value_, &item}, fmt::format("{}[{}]", name_, result.size())});
  return result;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!*this) return {};
  expect(is_object(), "an object");
  std::vector<std::pair<std::string, Field>> result;
  for (const auto& [key, value] : value_->get_ref<const Tree::object_t&>())
    result.emplace_back(key, member(key, &value));
  return result;
}

bool Field::flag_or(bool fallback) const {
  if (!*this) return fallback;
  expect(is_flag(), "true or false");
  return value_->get<bool>();
}

const std::string& Field::text() const {
  expect(is_text(), "a string");
  return value_->get_ref<const std::string&>();
}

std::string Field::text_or(std::string_view fallback) const {
  return *this ? text() : std::string(fallback);
}

double Field::number(double least, double most) const {
  expect(is_number(), "a number");
  const auto value = value_->get<double>();
  if (value < least || value > most) refuse(fmt::format("must be from {} to {}, not {}", least, most, value));
  return value;
}

int Field::integer(int least, int most) const {
  expect(is_number() && std::trunc(value_->get<double>()) == value_->get<double>(), "a whole number");
  return static_cast<int>(number(least, most));
}

std::uint64_t Field::bits() const {
  if (value_ && value_->is_number_integer()) return value_->get<std::uint64_t>();
  return static_cast<std::uint64_t>(integer(INT_MIN));
}

bool Field::equals(std::string_view json) const {
  return value_ && *value_ == Tree::parse(json);
}

std::string Field::json() const {
  return value_ ? value_->dump() : "null";
}

void Field::expect(bool is_as_expected, std::string_view kind) const {
  if (!is_as_expected) refuse(fmt::format("{} {}", *this ? "must be" : "is required, as", kind));
}

void Field::refuse(std::string_view complaint) const {
  throw ApiError(400, fmt::format("{} {}", name_.empty() ? "the body" : name_, complaint), name_);
}

}  // namespace fovea::server
