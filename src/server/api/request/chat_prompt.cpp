// A chat's messages, tools and template variables.

#include <map>

#include "server/api/request/prompt_reader.h"
#include "server/api/request/structure.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostMessages = 16384;

std::string read_role(const Field& field) {
  const std::string& role = field.text();
  if (role == "developer") return "system";
  if (role != "system" && role != "user" && role != "assistant" && role != "tool")
    field.refuse("must be system, developer, user, assistant or tool");
  return role;
}

ToolCall read_tool_call(const Field& field) {
  if (const Field type = field["type"]; type.text_or("function") != "function")
    type.refuse("must be function");
  ToolCall call{.id = field["id"].text_or(""), .name = field["function"]["name"].text(), .arguments = "{}"};
  const Field arguments = field["function"]["arguments"];
  if (arguments.is_object()) {
    call.arguments = arguments.json();
  } else if (!arguments.text_or("").empty()) {
    call.arguments = arguments.text();
    Field::parse(call.arguments, arguments.name());  // the template reads it as JSON
  }
  return call;
}

/// The request's variables replace the server's of the same name.
std::string read_template_variables(const Field& body, const std::string& defaults) {
  const Field variables = body["chat_template_kwargs"];
  const Field effort = body["reasoning_effort"];
  if (!variables && !effort) return defaults;
  std::map<std::string, std::string> merged;
  const auto merge = [&](const Field& source) {
    for (const auto& [name, value] : source.members()) merged[name] = value.json();
  };
  merge(Field::parse(defaults.empty() ? "{}" : defaults));
  if (effort) {
    merged["reasoning_effort"] = effort.json();
    merged["enable_thinking"] = Json(effort.text() != "none").text();
  }
  merge(variables);
  Json object = Json::object();
  for (const auto& [name, value] : merged) object.add(name, Json::verbatim(value));
  return object.text();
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
  if (service_.options.defaults.context_shift) page_tokens_ = 0;  // earlier turns may leave
  if (field["content"] || result.role != "assistant") result.parts = content(field["content"]);
  return result;
}

NamedPrompt PromptReader::chat(Ending usual_ending) {
  const ApiOptions& options = service_.options;
  const ToolList tools = read_chat_tools(body_);
  Prompt prompt{.tools = read_tool_choice(body_, tools) ? tools.json() : "",
                .template_variables = read_template_variables(body_, options.template_variables)};

  const Field messages = body_["messages"];
  for (const Field& item : messages.items(kMostMessages)) prompt.messages.push_back(message(item));
  if (prompt.messages.empty()) messages.refuse("is required, with at least one message");

  const Message& last = prompt.messages.back();
  const bool is_prefill = usual_ending == Ending::new_answer && options.prefill_assistant &&
                          last.role == "assistant" && last.tool_calls.empty();
  prompt.ending = read_ending(body_, is_prefill ? Ending::open_message : usual_ending);
  return finish(std::move(prompt), messages);
}

}  // namespace fovea::server
