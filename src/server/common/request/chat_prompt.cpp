// A chat's messages, tools and template variables.

#include <map>
#include "server/common/json.h"
#include "server/common/request/prompt_reader.h"
#include "server/common/request/structure.h"

namespace fovea::server {
namespace {

std::string read_role(const Field& field) {
  const std::string role = field.one_of({"system", "developer", "user", "assistant", "tool"});
  return role == "developer" ? "system" : role;
}

ToolCall read_tool_call(const Field& field) {
  field["type"].one_of({"function"}, "function");
  return {field["id"].text_or(""), field["function"]["name"].text(),
          read_arguments(field["function"]["arguments"])};
}

/// A proxy passes it on from Claude Code. Returns false if the message held nothing else.
bool remove_billing_header(Message& system) {
  auto* text = system.parts.empty() ? nullptr : std::get_if<std::string>(&system.parts.front());
  if (text == nullptr || text->empty()) return true;
  *text = without_billing_header(*text);
  if (text->empty()) system.parts.erase(system.parts.begin());
  return !system.parts.empty();
}

Ending read_ending(const Field& body, Ending usual) {
  const Field go_on = body["continue_final_message"];
  const Field begin_answer = body["add_generation_prompt"];
  if (go_on.flag_or(false) && begin_answer.flag_or(false))
    go_on.refuse("and add_generation_prompt cannot both be true");
  if (go_on.flag_or(usual == Ending::open_message && !begin_answer.flag_or(false)))
    return Ending::open_message;
  return begin_answer.flag_or(usual != Ending::closed_message) ? Ending::new_answer : Ending::closed_message;
}

}  // namespace

Message PromptReader::message(const Field& field) {
  Message result{.role = read_role(field["role"]),
                 .tool_call_id = field["tool_call_id"].text_or(""),
                 .reasoning = field["reasoning_content"].text_or("")};
  for (const Field& call : field["tool_calls"].items()) result.tool_calls.push_back(read_tool_call(call));
  if (service_.options.defaults.context_shift) forget_pages();
  refuse_stray_images(field, "images");
  // Ollama's clients send pictures so, and it puts them before the text.
  for (const Field& picture : field["images"].items())
    append_parts(result.parts, picture.is_object() ? image_part(picture) : images(picture));
  if (field["content"] || (result.role != "assistant" && result.parts.empty()))
    append_parts(result.parts, content(field["content"], result));
  if (const std::string refusal = field["refusal"].text_or(""); !refusal.empty())
    result.parts.emplace_back(refusal);
  return result;
}

NamedPrompt PromptReader::chat(Ending usual_ending) {
  const ApiOptions& options = service_.options;
  const ToolList tools = read_chat_tools(body_);
  tool_choice_ = read_chat_tool_choice(body_, tools);
  Prompt prompt{
      .tools = tool_choice_ ? tools.json() : "",
      .template_variables = template_variables_of(body_, read_effort(body_["reasoning_effort"]), options)};

  const Field messages = body_["messages"];
  for (const Field& item : messages.items(kMostMessages)) {
    Message next = message(item);
    if (next.role != "system" || remove_billing_header(next)) prompt.messages.push_back(std::move(next));
  }
  if (prompt.messages.empty()) messages.refuse("is required, with at least one message");

  const Message& last = prompt.messages.back();
  const bool continues_assistant = usual_ending == Ending::new_answer && options.prefill_assistant &&
                                   last.role == "assistant" && last.tool_calls.empty();
  prompt.ending = read_ending(body_, continues_assistant ? Ending::open_message : usual_ending);
  return finish(std::move(prompt), messages);
}

Thinking read_effort(const Field& effort) {
  if (!effort) return {};
  return {.is_on = effort.text() != "none", .effort = effort.text()};
}

std::string template_variables_of(const Field& body, const Thinking& thinking, const ApiOptions& options) {
  std::map<std::string, std::string> merged;
  const auto merge = [&](const Field& source) {
    for (const auto& [name, value] : source.members()) merged[name] = value.json();
  };
  if (options.thinks) merged["enable_thinking"] = Json(*options.thinks).text();
  if (!options.effort.empty()) merged["reasoning_effort"] = Json(options.effort).text();
  if (!options.template_variables.empty()) merge(Field::parse(options.template_variables));
  if (thinking.is_on) merged["enable_thinking"] = Json(*thinking.is_on).text();
  if (thinking.effort) merged["reasoning_effort"] = Json(*thinking.effort).text();
  if (thinking.budget) merged["thinking_budget"] = Json(*thinking.budget).text();
  merge(body["chat_template_kwargs"]);

  Json object = Json::object();
  for (const auto& [name, value] : merged) object.add(name, Json::verbatim(value));
  return merged.empty() ? "" : object.text();
}

}  // namespace fovea::server
