#include "server/common/field.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/api_error.h"

namespace fovea::server {

Field Field::parse(std::string_view text) {
  const auto document = std::make_shared<const JsonDocument>(text, "the body", JsonLimits{.keys = 65536});
  return {{document, &document->root()}, ""};
}

Field Field::member(std::string_view key, const JsonValue* value) const {
  return {{value_, value}, fmt::format("{}{}{}", name_, name_.empty() ? "" : ".", key)};
}

Field Field::operator[](std::string_view key) const {
  if (!*this) return member(key, nullptr);
  expect(is_object(), "an object");
  return member(key, value_->find(key));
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
  if (value_->items.size() > most)
    refuse(fmt::format("has {} items, more than {}", value_->items.size(), most));
  std::vector<Field> result;
  result.reserve(value_->items.size());
  for (const JsonValue* item : value_->items)
    result.push_back({{value_, item}, name_ + '[' + item->name + ']'});
  return result;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!*this) return {};
  expect(is_object(), "an object");
  std::vector<std::pair<std::string, Field>> result;
  for (const JsonValue* item : value_->items) result.emplace_back(item->name, member(item->name, item));
  return result;
}

bool Field::flag_or(bool fallback) const {
  if (!*this) return fallback;
  expect(is_flag(), "true or false");
  return value_->is_true();
}

const std::string& Field::text() const {
  expect(is_text(), "a string");
  return value_->text;
}

std::string Field::text_or(std::string_view fallback) const {
  return *this ? text() : std::string(fallback);
}

std::string Field::one_of(std::initializer_list<std::string_view> words, const char* fallback) const {
  const std::string word = fallback != nullptr ? text_or(fallback) : text();
  if (std::ranges::count(words, word) > 0) return word;
  refuse(fmt::format("must be {}{}{}", fmt::join(words.begin(), words.end() - 1, ", "),
                     words.size() > 1 ? " or " : "", words.end()[-1]));
}

std::string Field::short_text(std::size_t most_bytes) const {
  if (*this && text().size() > most_bytes) refuse(fmt::format("is longer than {} bytes", most_bytes));
  return text_or("");
}

double Field::number(double least, double most) const {
  expect(is_number(), "a number");
  const double value = value_->real;
  if (value < least || value > most) refuse(fmt::format("must be from {} to {}, not {}", least, most, value));
  return value;
}

int Field::integer(int least, int most) const {
  expect(value_ && value_->is_whole(), "a whole number");
  return static_cast<int>(number(least, most));
}

std::uint64_t Field::bits() const {
  expect(is_number(), "a whole number");
  if (const auto value = value_->as<std::uint64_t>()) return *value;
  if (const auto value = value_->as<std::int64_t>()) return static_cast<std::uint64_t>(*value);
  return static_cast<std::uint64_t>(integer(INT_MIN));
}

bool Field::equals(std::string_view json) const {
  return value_ && value_->equals(JsonDocument(json).root());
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
