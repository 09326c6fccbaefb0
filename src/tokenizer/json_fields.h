#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/error.h"

/// Members of an object in a tokenizer's file. One of the wrong type gives an error that names its key.
namespace fovea::json_fields {

using Json = nlohmann::json;

/// Null where the member is absent.
inline const Json& member(const Json& object, const char* key) {
  static const Json kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

inline const std::string& text(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_string()) fail("'{}' must be a string", key);
  return value.get_ref<const std::string&>();
}

inline std::string text_or(const Json& object, const char* key, const char* fallback) {
  return member(object, key).is_null() ? fallback : text(object, key);
}

inline bool flag(const Json& object, const char* key, bool fallback = false) {
  const Json& value = member(object, key);
  if (value.is_null()) return fallback;
  if (!value.is_boolean()) fail("'{}' must be true or false", key);
  return value.get<bool>();
}

inline const Json& list(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_array()) fail("'{}' must be a list", key);
  return value;
}

}  // namespace fovea::json_fields
