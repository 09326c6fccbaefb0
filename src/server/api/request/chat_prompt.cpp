// A chat's messages, tools and template variables.

#include <map>

#include "server/api/request/prompt_reader.h"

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

/// Of a tool, or of a call to one.
std::string read_function_name(const Field& tool) {
  if (const Field type = tool["type"]; type.text_or("function") != "function")
    type.refuse("must be function");
  return tool["function"]["name"].text();
}

ToolCall read_tool_call(const Field& field) {
  ToolCall call{.id = field["id"].text_or(""), .name = read_function_name(field), .arguments = "{}"};
  const Field arguments = field["function"]["arguments"];
  if (arguments.is_object()) {
    call.arguments = arguments.json();
  } else if (!arguments.text_or("").empty()) {
    call.arguments = arguments.text();
    Field::parse(call.arguments, arguments.name());  // the template reads it as JSON
  }
  return call;
}

std::string read_tools(const Field& body) {
  const std::vector<Field> tools = body["tools"].items();
  for (const Field& tool : tools) read_function_name(tool);
  return tools.empty() || body["tool_choice"].equals(R"("none")") ? "" : body["tools"].json();
}

/// The request's variables replace the server's of the same name.
std::string read_template_variables(const Field& variables, const std::string& defaults) {
  if (!variables) return defaults;
  std::map<std::string, std::string> merged;
  for (const Field& source : {Field::parse(defaults.empty() ? "{}" : defaults), variables}) {
    for (const auto& [name, value] : source.members()) merged[name] = value.json();
  }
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
  Message result{.role = read_role(field["role"]), .tool_call_id = field["tool_call_id"].text_or("")};
  for (const Field& call : field["tool_calls"].items()) result.tool_calls.push_back(read_tool_call(call));
  if (service_.options.defaults.context_shift) page_tokens_ = 0;  // earlier turns may leave
  if (field["content"] || result.role != "assistant") result.parts = content(field["content"]);
  return result;
}

NamedPrompt PromptReader::chat(Ending usual_ending) {
  const ApiOptions& options = service_.options;
  Prompt prompt{.tools = read_tools(body_),
                .template_variables =
                    read_template_variables(body_["chat_template_kwargs"], options.template_variables)};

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
