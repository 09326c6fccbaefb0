#include <ctime>
#include <memory>
#include <string>

#include "fovea/model.h"
#include "server/api_error.h"
#include "server/common/blocks/block_reply.h"
#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/parts.h"
#include "server/common/request/settings.h"
#include "server/responses/responses_request.h"
#include "server/responses/responses_tools.h"

namespace fovea::server {
namespace {

std::string item_id(const AnswerBlock& block) {
  if (block.kind == AnswerBlock::Kind::text) return "msg_" + block.id;
  return (block.kind == AnswerBlock::Kind::call ? "fc_" : "rs_") + block.id;
}

const char* item_status(const AnswerBlock& block) {
  if (block.state == AnswerBlock::State::open) return "in_progress";
  return block.state == AnswerBlock::State::complete ? "completed" : "incomplete";
}

/// How the names of the events about its text begin.
std::string event_stem(const AnswerBlock& block) {
  if (block.kind == AnswerBlock::Kind::text) return "response.output_text";
  return block.kind == AnswerBlock::Kind::call ? "response.function_call_arguments"
                                               : "response.reasoning_text";
}

std::string custom_input(const AnswerBlock& call) {
  return Field::parse(arguments_object(call).text())["input"].text_or("");
}

Json summary_part(const AnswerBlock& block) {
  return Json::object({{"type", "summary_text"}, {"text", block.text}});
}

Json response_usage(const Completion& answer, int reasoning_tokens) {
  const auto generated = std::ssize(answer.tokens);
  return Json::object({{"input_tokens", answer.prompt_tokens},
                       {"input_tokens_details",
                        Json::object({{"cached_tokens", answer.cached_tokens}, {"cache_write_tokens", 0}})},
                       {"output_tokens", generated},
                       {"output_tokens_details", Json::object({{"reasoning_tokens", reasoning_tokens}})},
                       {"total_tokens", answer.prompt_tokens + generated}});
}

/// OpenAI's `response` and its events.
class ResponsesReply final : public BlockReply {
 public:
  /// `echo` holds the request's fields that the response repeats. A summary is the whole reasoning once more,
  /// for the clients that read nothing else.
  ResponsesReply(Model model, const std::string& model_id, const RequestSettings& settings, Json echo,
                 ResponsesTools tools, bool with_summary)
      : BlockReply(std::move(model), settings.generation.logprobs.has_value()),
        tools_(std::move(tools)),
        with_summary_(with_summary),
        constants_(std::move(echo)) {
    constants_.add("id", random_id("resp_"))
        .add("object", "response")
        .add("created_at", std::time(nullptr))
        .add("model", model_id);
  }

  Json whole(std::span<const Completion> answers) override {
    const Completion& answer = answers.front();
    // The API has no other reason for a full context or a loop.
    Json result = answer.finish_reason == FinishReason::stop
                      ? response("completed").add("completed_at", std::time(nullptr))
                      : response("incomplete", {}, Json::object({{"reason", "max_output_tokens"}}));
    if (answer.finish_reason == FinishReason::cut) result.add("stop_reason", "repetition_detected");
    if (answer.dropped_messages > 0) result.add("truncated", true);
    return result.add("usage", response_usage(answer, reasoning_tokens(answer, model_)))
        .add("timings", timings_json(answer));
  }

  Events opening() override {
    const Json fields = Json::object({{"response", response("in_progress")}});
    return {event("response.created", fields), event("response.in_progress", fields)};
  }

  Json blank_event(int /*answer*/, int /*prompt_tokens*/) override {
    return event(blank_event_name(), Json::object({{"response", response("in_progress")}}));
  }

  const char* blank_event_name() const override { return "response.in_progress"; }

  Events closing(std::span<const Completion> answers) override {
    const bool is_complete = answers.front().finish_reason == FinishReason::stop;
    return {event(is_complete ? "response.completed" : "response.incomplete",
                  Json::object({{"response", whole(answers)}}))};
  }

  Events failure(const ApiError& error) {
    const Json details = Json::object({{"code", error.status < 500 ? "invalid_prompt" : "server_error"},
                                       {"message", error.what()},
                                       {"param", error.param.empty() ? Json() : Json(error.param)}});
    // The event's own fields are the documented ones, but OpenAI's clients raise only on an `error` key.
    return {event("error", Json(details).add("error", details)),
            event("response.failed", Json::object({{"response", response("failed", details)}}))};
  }

 private:
  void block_begins(const AnswerBlock& block, Events& out) override {
    out.push_back(event("response.output_item.added",
                        Json::object({{"output_index", block.index}, {"item", item(block, false)}})));
    if (block.kind != AnswerBlock::Kind::call)
      out.push_back(item_event("response.content_part.added", block, Json::object({{"part", part(block)}})));
    summary_event("part.added", block, Json::object({{"part", summary_part(block)}}), out);
  }

  void block_grows(const AnswerBlock& block, std::string_view piece, std::span<const GeneratedToken> tokens,
                   Events& out) override {
    if (is_translated(block)) return;
    Json fields = Json::object({{"delta", piece}});
    if (block.kind == AnswerBlock::Kind::text) fields.add("logprobs", logprobs_json(tokens, model_));
    out.push_back(item_event(event_stem(block) + ".delta", block, std::move(fields)));
    summary_event("text.delta", block, Json::object({{"delta", piece}}), out);
  }

  void block_ends(const AnswerBlock& block, Events& out) override {
    const bool is_call = block.kind == AnswerBlock::Kind::call;
    if (!is_translated(block)) {
      Json fields = Json::object({{is_call ? "arguments" : "text", block.text}});
      if (is_call) fields.add("name", tools_.client_tool(block.call.name).name);
      if (block.kind == AnswerBlock::Kind::text) fields.add("logprobs", logprobs_json(block.tokens, model_));
      out.push_back(item_event(event_stem(block) + ".done", block, std::move(fields)));
    } else if (tools_.client_tool(block.call.name).kind == ClientTool::Kind::custom) {
      const std::string input = custom_input(block);
      out.push_back(
          item_event("response.custom_tool_call_input.delta", block, Json::object({{"delta", input}})));
      out.push_back(
          item_event("response.custom_tool_call_input.done", block, Json::object({{"input", input}})));
    }
    if (!is_call)
      out.push_back(item_event("response.content_part.done", block, Json::object({{"part", part(block)}})));
    summary_event("text.done", block, Json::object({{"text", block.text}}), out);
    summary_event("part.done", block, Json::object({{"part", summary_part(block)}}), out);
    out.push_back(event("response.output_item.done",
                        Json::object({{"output_index", block.index}, {"item", item(block)}})));
  }

  Json response(const char* status, const Json& error = {}, const Json& incomplete_details = {}) const {
    Json output = Json::array();
    for (const AnswerBlock& block : blocks()) output.push(item(block));
    return Json(constants_)
        .add("status", status)
        .add("error", error)
        .add("incomplete_details", incomplete_details)
        .add("output", output);
  }

  Json item(const AnswerBlock& block, bool with_part = true) const {
    Json result = Json::object({{"id", item_id(block)}, {"status", item_status(block)}});
    if (block.kind == AnswerBlock::Kind::call) return call_item(block, std::move(result));
    result.add("content", with_part ? Json::array({part(block)}) : Json::array());
    if (block.kind == AnswerBlock::Kind::text) return result.add("type", "message").add("role", "assistant");
    return result.add("type", "reasoning")
        .add("summary", with_part && with_summary_ ? Json::array({summary_part(block)}) : Json::array());
  }

  Json call_item(const AnswerBlock& block, Json fields) const {
    const ClientTool& tool = tools_.client_tool(block.call.name);
    fields.add("call_id", block.call.id);
    if (tool.kind == ClientTool::Kind::search)
      return fields.add("type", "tool_search_call")
          .add("execution", "client")
          .add("arguments", arguments_object(block));
    fields.add("name", tool.name);
    if (!tool.group.empty()) fields.add("namespace", tool.group);
    if (tool.kind == ClientTool::Kind::custom)
      return fields.add("type", "custom_tool_call").add("input", custom_input(block));
    return fields.add("type", "function_call").add("arguments", block.text);
  }

  /// Whether it is a call whose arguments the client does not take as they are written, so not in pieces.
  bool is_translated(const AnswerBlock& block) const {
    return block.kind == AnswerBlock::Kind::call &&
           tools_.client_tool(block.call.name).kind != ClientTool::Kind::function;
  }

  Json part(const AnswerBlock& block) const {
    if (block.kind == AnswerBlock::Kind::reasoning)
      return Json::object({{"type", "reasoning_text"}, {"text", block.text}});
    return Json::object({{"type", "output_text"},
                         {"text", block.text},
                         {"annotations", Json::array()},
                         {"logprobs", logprobs_json(block.tokens, model_)}});
  }

  Event event(const std::string& type, Json fields) {
    return {fields.add("type", type).add("sequence_number", sequence_number_++), type};
  }

  Event item_event(const std::string& type, const AnswerBlock& block, Json fields) {
    fields.add("item_id", item_id(block)).add("output_index", block.index);
    if (block.kind != AnswerBlock::Kind::call) fields.add("content_index", 0);
    return event(type, std::move(fields));
  }

  /// Adds the event if the block has a summary.
  void summary_event(const char* type, const AnswerBlock& block, Json fields, Events& out) {
    if (!with_summary_ || block.kind != AnswerBlock::Kind::reasoning) return;
    fields.add("item_id", item_id(block)).add("output_index", block.index).add("summary_index", 0);
    out.push_back(event(std::string("response.reasoning_summary_") + type, std::move(fields)));
  }

  ResponsesTools tools_;
  bool with_summary_;
  Json constants_;  ///< the fields of the response that never change
  int sequence_number_ = 0;
};

}  // namespace

void post_response(Call& call) {
  InferenceJob job(call);
  auto [settings, prompt, echo, tools, wants_summary] = read_responses_request(call);
  job.accept({std::move(prompt)}, settings.generation.context_shift);
  // Shared, because a failure is reported after this function has thrown.
  const auto reply = std::make_shared<ResponsesReply>(call.service.model, call.model_id(), settings,
                                                      std::move(echo), std::move(tools), wants_summary);
  call.failure_events = [reply](const ApiError& error) { return reply->failure(error); };
  job.answer(settings, *reply);
}

void post_input_tokens(Call& call) {
  const int tokens = count_input_tokens(call, [&] { return read_responses_request(call).prompt; });
  call.reply(Json::object({{"object", "response.input_tokens"}, {"input_tokens", tokens}}));
}

}  // namespace fovea::server
