#include "chat/chat.h"

#include <algorithm>

#include "base/error.h"
#include "base/utf8.h"
#include "chat/jinja/from_json.h"

namespace fovea {
namespace {

using jinja::Value;

Value read_arguments(std::string_view json) {
  if (json.empty()) return Value::dict({});
  Value text = checked_string(PromptText::literal(json), "a tool call's arguments");
  try {
    const Value parsed = jinja::from_json(json, "arguments");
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

jinja::List read_tools(std::string_view json) {
  if (json.empty()) return {};
  const Value tools = jinja::from_json(json, "tools");
  const auto is_object = [](const Value& tool) { return tool.is(Value::Type::dict); };
  if (!tools.is(Value::Type::list) || !std::ranges::all_of(tools.as_list(), is_object))
    fail("tools must be a JSON array of objects");
  return tools.as_list();
}

jinja::Dict read_template_variables(std::string_view json) {
  if (json.empty()) return {};
  const Value variables = jinja::from_json(json, "the object of template variables");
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
