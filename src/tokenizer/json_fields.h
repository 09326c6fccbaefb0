#pragma once

#include <nlohmann/json.hpp>
#include <string>

/// Members of an object in a tokenizer's file. One of the wrong type gives an error that names its key.
namespace fovea::json_fields {

using Json = nlohmann::json;

/// Null where the member is absent.
const Json& member(const Json& object, const char* key);

const std::string& text(const Json& object, const char* key);
std::string text_or(const Json& object, const char* key, const char* fallback);
bool flag(const Json& object, const char* key, bool fallback = false);
const Json& list(const Json& object, const char* key);

}  // namespace fovea::json_fields
