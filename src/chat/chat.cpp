#include "chat/chat.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"

namespace fovea {
namespace {

using jinja::Value;

constexpr JsonLimits kTemplateJson{.levels = 48, .values = 250'000};

/// As Python's json.loads, with every string and key literal.
Value from_json(const JsonValue& json) {
  using Kind = JsonValue::Kind;
  if (json.is(Kind::null)) return Value::none();
  if (json.is(Kind::boolean)) return Value::boolean(json.is_true());
  if (json.is(Kind::string)) return Value::string(PromptText::literal(json.text));
  if (const auto integer = json.as<std::int64_t>()) return Value::integer(*integer);
  if (json.is(Kind::number)) return Value::real(json.real);
  if (json.is(Kind::array)) {
    jinja::List items;
    for (const JsonValue* item : json.items) items.push_back(from_json(*item));
    return Value::list(std::move(items));
  }
  jinja::Dict entries;
  for (const JsonValue* member : json.items)
    entries.emplace_back(Value::string(PromptText::literal(member->name)), from_json(*member));
  return Value::dict(std::move(entries));
}

Value read_arguments(std::string_view json) {
  if (json.empty()) return Value::dict({});
  Value text = checked_string(PromptText::literal(json), "a tool call's arguments");
  try {
    const Value parsed = from_json(JsonDocument(json, "arguments", kTemplateJson).root());
    return parsed.is(Value::Type::dict) ? parsed : text;
  } catch (const Error&) {
    // A model wrote them, and models write broken JSON.
    return text;
  }
}

}  // namespace

PromptText joined_text(const std::vector<ChatPart>& parts) {
  PromptText text;
  bool follows_text = false;
  for (const ChatPart& part : parts) {
    if (follows_text && !part.is_image) text.append("\n", true);
    text += part.text;
    follows_text = !part.is_image;
  }
  return text;
}

JsonDocument parse_tools(std::string_view json) {
  JsonDocument tools(json.empty() ? "[]" : json, "tools", kTemplateJson);
  const auto is_object = [](const JsonValue* tool) { return tool->is(JsonValue::Kind::object); };
  if (!tools.root().is(JsonValue::Kind::array) || !std::ranges::all_of(tools.root().items, is_object))
    fail("tools must be a JSON array of objects");
  return tools;
}

jinja::List read_tools(std::string_view json) {
  return from_json(parse_tools(json).root()).as_list();
}

jinja::Dict read_template_variables(std::string_view json) {
  if (json.empty()) return {};
  const Value variables =
      from_json(JsonDocument(json, "the object of template variables", kTemplateJson).root());
  if (!variables.is(Value::Type::dict)) fail("the template variables must be a JSON object");
  for (const char* name : {"messages", "tools", "add_generation_prompt"}) {
    if (jinja::find_entry(variables.as_dict(), Value::markup(name)) != nullptr)
      fail("the template variables cannot set '{}', which comes from the prompt itself", name);
  }
  return variables.as_dict();
}

Value called_function(const ToolCall& call) {
  return Value::dict(
      {{Value::markup("name"), checked_string(PromptText::literal(call.name), "a tool's name")},
       {Value::markup("arguments"), read_arguments(call.arguments)}});
}

Value checked_string(PromptText text, std::string_view what) {
  require_utf8(text.str(), what);
  return Value::string(std::move(text));
}

}  // namespace fovea
