#include "server/anthropic/messages_request.h"

#include "server/common/request/prompt_reader.h"
#include "server/common/request/settings.h"
#include "server/common/request/structure.h"

namespace fovea::server {
namespace {

void refuse_anthropic_services(const Field& body) {
  refuse_unless(body["container"], "null", "the server runs no tools of its own");
  refuse_unless(body["mcp_servers"], "[]", "the server runs no tools of its own");
  for (const Field& edit : body["context_management"]["edits"].items()) {
    if (!edit["keep"].equals(R"("all")")) edit.refuse("is not supported: the server edits no conversation");
  }
}

ToolList read_anthropic_tools(const Field& field, Call& call) {
  ToolList tools;
  const std::vector<Field> sent = field.items();
  for (const Field& tool : sent) {
    if (tool["type"].text_or("custom") != "custom") {
      if (tool["input_schema"]) tool["type"].refuse("must be custom");
      call.add_notice(left_out_notice(tool));
      continue;
    }
    ToolFunction function = read_function(tool, tool["input_schema"]);
    if (const Field examples = tool["input_examples"]; !examples.items().empty())
      function.add_to_description("Examples of its input: " + examples.json());
    tools.add(function);
  }
  // Claude Code searches the web by such a request, and would take an invented answer for the results.
  if (tools.empty() && !sent.empty())
    sent.front()["type"].refuse("must be custom: the server has no built-in tools");
  return tools;
}

std::optional<ToolChoice> read_anthropic_choice(const Field& field, const ToolList& tools) {
  const std::string type = field ? field["type"].one_of({"auto", "any", "tool", "none"}) : "auto";
  if (type == "tool")
    return ToolChoice{
        .must_call = true, .may_call_several = false, .names = {tools.known_name(field["name"])}};
  if (type == "any" && tools.empty()) field.refuse("asks for a call, but there are no tools");
  if (type == "none" || tools.empty()) return std::nullopt;
  return ToolChoice{.must_call = type == "any",
                    .may_call_several = !field["disable_parallel_tool_use"].flag_or(false)};
}

void read_output_format(const Field& body, const Call& call, RequestSettings& settings) {
  // The second is the name that it had in beta.
  for (const Field& format : {body["output_config"]["format"], body["output_format"]}) {
    if (!format) continue;
    format["type"].one_of({"json_schema"});
    return hold_answer_to(read_schema(call, body, format["schema"]), format, body, settings);
  }
}

Thinking read_thinking(const Field& body) {
  Thinking result;
  if (const Field effort = body["output_config"]["effort"]) result.effort = effort.text();
  const Field thinking = body["thinking"];
  if (!thinking) return result;
  result.is_on = thinking["type"].one_of({"enabled", "adaptive", "between_tools", "disabled"}) != "disabled";
  if (const Field budget = thinking["budget_tokens"]) result.budget = budget.integer(0);
  return result;
}

}  // namespace

MessagesRequest read_messages_request(Call& call) {
  const ApiOptions& options = call.service.options;
  const Field body = call.take_body();
  refuse_anthropic_services(body);
  RequestSettings settings =
      read_block_settings(body, call, "stop_sequences", "a message has no log-probabilities");
  refuse_unless(body["top_logprobs"], "0", "a message has no log-probabilities");
  read_output_format(body, call, settings);
  const ToolList tools = read_anthropic_tools(body["tools"], call);
  settings.generation.tool_choice = read_anthropic_choice(body["tool_choice"], tools);

  const Thinking thinking = read_thinking(body);
  if (thinking.budget) settings.generation.reasoning_budget = thinking.budget;

  Prompt prompt{.tools = settings.generation.tool_choice ? tools.json() : "",
                .template_variables = template_variables_of(body, thinking, options)};
  PromptReader reader(call, body);
  prompt.messages = read_messages_input(body, reader, settings.generation.context_shift);
  const Message& last = prompt.messages.back();
  if (options.prefill_assistant && last.role == "assistant" && last.tool_calls.empty())
    prompt.ending = Ending::open_message;
  return {std::move(settings), reader.finish(std::move(prompt), body["messages"]),
          body["thinking"]["display"].text_or("summarized") != "omitted"};
}

}  // namespace fovea::server
