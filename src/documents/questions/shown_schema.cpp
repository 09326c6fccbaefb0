#include <algorithm>

#include "base/json.h"
#include "base/strings.h"
#include "fovea/documents/questions.h"

namespace fovea::documents {
namespace {

constexpr std::string_view kSchemaRequest = "Answer with JSON that follows this schema: ";

std::string without_any_space(std::string text) {
  std::erase_if(text, [](char c) { return kWhiteSpace.find(c) != std::string_view::npos; });
  return text;
}

void gather_schema_keys(const JsonValue& value, std::vector<std::string>& keys) {
  for (const JsonValue* item : value.items) {
    if (value.name == "properties" && value.is(JsonValue::Kind::object))
      keys.push_back(without_any_space(json_string(item->name)));
    gather_schema_keys(*item, keys);
  }
}

bool shows_schema(const Prompt& prompt, const JsonValue& schema) {
  std::string said;
  for (const Message& message : prompt.messages) {
    if (message.role != "system" && message.role != "user") continue;
    for (const Part& part : message.parts) {
      if (const auto* text = std::get_if<std::string>(&part)) said += without_any_space(*text);
    }
  }
  std::vector<std::string> needed;
  gather_schema_keys(schema, needed);
  if (needed.empty()) needed.push_back(without_any_space(schema.dump()));
  return std::ranges::all_of(needed, [&](const std::string& text) { return said.find(text) != said.npos; });
}

}  // namespace

Prompt with_schema(Prompt prompt, std::string_view schema) {
  const JsonDocument parsed(schema, "the schema");
  const auto last = std::find_if(prompt.messages.rbegin(), prompt.messages.rend(),
                                 [](const Message& message) { return message.role == "user"; });
  if (prompt.raw || last == prompt.messages.rend() || shows_schema(prompt, parsed.root())) return prompt;
  const std::string request = std::string(kSchemaRequest) + parsed.root().dump();
  // Templates join parts in different ways, so it goes into the last one.
  if (auto* text = last->parts.empty() ? nullptr : std::get_if<std::string>(&last->parts.back())) {
    *text += '\n' + request;
  } else {
    last->parts.emplace_back(request);
  }
  return prompt;
}

}  // namespace fovea::documents
