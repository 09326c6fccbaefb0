// A chat's messages, tools and template variables.

#include "server/api/request/prompt_reader.h"
#include "server/api/request/structure.h"
#include "server/api/request/template_variables.h"

namespace fovea::server {
namespace {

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
    call.arguments = arguments.text();  // which is no JSON if the call was cut short
  }
  return call;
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
  if (const std::string refusal = field["refusal"].text_or(""); !refusal.empty())
    result.parts.emplace_back(refusal);
  return result;
}

NamedPrompt PromptReader::chat(Ending usual_ending) {
  const ApiOptions& options = service_.options;
  const ToolList tools = read_chat_tools(body_);
  tool_choice_ = read_tool_choice(body_, tools);
  Prompt prompt{.tools = tool_choice_ ? tools.json() : "",
                .template_variables = template_variables_of(body_, read_effort(body_["reasoning_effort"]),
                                                            options.template_variables)};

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
