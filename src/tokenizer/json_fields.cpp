#include "tokenizer/json_fields.h"

#include "base/error.h"

namespace fovea::json_fields {

const Json& member(const Json& object, const char* key) {
  static const Json kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

const std::string& text(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_string()) fail("'{}' must be a string", key);
  return value.get_ref<const std::string&>();
}

std::string text_or(const Json& object, const char* key, const char* fallback) {
  return member(object, key).is_null() ? fallback : text(object, key);
}

bool flag(const Json& object, const char* key, bool fallback) {
  const Json& value = member(object, key);
  if (value.is_null()) return fallback;
  if (!value.is_boolean()) fail("'{}' must be true or false", key);
  return value.get<bool>();
}

const Json& list(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_array()) fail("'{}' must be a list", key);
  return value;
}

}  // namespace fovea::json_fields
