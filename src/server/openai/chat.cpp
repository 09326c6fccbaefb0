#include "server/openai/chat.h"

#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/parts.h"

namespace fovea::server {
namespace {

Json chat_call_json(const ToolCall& call, std::string_view arguments) {
  return Json::object({{"id", call.id},
                       {"type", "function"},
                       {"function", Json::object({{"name", call.name}, {"arguments", arguments}})}});
}

/// Clients join the pieces' strings, so the id and the name come only once.
Json chat_call_piece_json(const CallPiece& piece, const Completion& so_far) {
  Json object = piece.is_first ? chat_call_json(so_far.tool_calls[piece.index], piece.arguments)
                               : Json::object({{"function", Json::object({{"arguments", piece.arguments}})}});
  return object.add("index", piece.index);
}

/// The text of the assistant's message that the answer continues, if it does.
std::string assistant_prefix_of(const Prompt& prompt) {
  const Message& last = prompt.messages.back();
  std::string assistant_prefix;
  if (prompt.ending != Ending::open_message || last.role != "assistant") return assistant_prefix;
  for (const Part& part : last.parts) {
    if (const auto* text = std::get_if<std::string>(&part)) assistant_prefix += *text;
  }
  return assistant_prefix;
}

/// Gives the job its prompts. The body, with its images in base64, is freed before the wait for a slot.
RequestSettings read_chat(Call& call, InferenceJob& job) {
  const Field body = call.take_body();
  RequestSettings settings = read_settings(body, call);
  PromptReader reader(call, body);
  job.accept({reader.chat()}, settings.generation.context_shift);
  settings.generation.tool_choice = reader.tool_choice();
  return settings;
}

}  // namespace

ChatReply::ChatReply(Model model, std::string model_id, RequestSettings settings,
                     std::string assistant_prefix)
    : OpenAiReply({.id_prefix = "chatcmpl-", .whole = "chat.completion", .chunk = "chat.completion.chunk"},
                  std::move(model), std::move(model_id), std::move(settings)),
      assistant_prefix_(std::move(assistant_prefix)),
      has_echoed_(settings_.choices, assistant_prefix_.empty()) {}

Events ChatReply::opening() {
  Events result;
  for (int answer = 0; answer < settings_.choices; ++answer) {
    const Json delta = Json::object({{"role", "assistant"}, {"content", Json()}});
    result.push_back(chunk(answer, Json::object({{"delta", delta}})));
  }
  return result;
}

/// Only the answer's first output shows whether the prefix was text, reasoning or a call.
Events ChatReply::events(int answer, const Delta& delta) {
  Events result = OpenAiReply::events(answer, delta);
  if (has_echoed_[answer] || (!has_output(delta) && !delta.is_end)) return result;
  has_echoed_[answer] = true;
  const Echo echo = echo_of(assistant_prefix_, delta.so_far, settings_.generation.separates_reasoning);
  Json fields = Json::object();
  if (!echo.reasoning.empty()) fields.add("reasoning_content", echo.reasoning);
  if (!echo.text.empty()) fields.add("content", echo.text);
  result.insert(result.begin(), chunk(answer, Json::object({{"delta", fields}})));
  return result;
}

Json ChatReply::whole_choice(int /*answer*/, const Completion& completion) {
  const Echo echo = echo_of(assistant_prefix_, completion, settings_.generation.separates_reasoning);
  const std::string text = echo.text + completion.text;
  const std::string reasoning = echo.reasoning + completion.reasoning;
  const bool only_calls = text.empty() && !completion.tool_calls.empty();
  Json message = Json::object({{"role", "assistant"}, {"content", only_calls ? Json() : Json(text)}});
  if (!reasoning.empty()) message.add("reasoning_content", reasoning);
  Json calls = Json::array();
  for (const ToolCall& call : completion.tool_calls) calls.push(chat_call_json(call, call.arguments));
  if (!completion.tool_calls.empty()) message.add("tool_calls", calls);
  return with_logprobs(Json::object({{"message", message}}), completion.tokens);
}

Json ChatReply::choice_piece(int /*answer*/, std::string_view text, std::span<const GeneratedToken> tokens) {
  const Json delta = text.empty() && tokens.empty() ? Json::object() : Json::object({{"content", text}});
  const Json choice = Json::object({{"delta", delta}});
  return tokens.empty() ? choice : with_logprobs(choice, tokens);
}

Json ChatReply::choice_delta(int answer, const Delta& delta) {
  if (delta.reasoning.empty() && delta.calls.empty()) return OpenAiReply::choice_delta(answer, delta);
  Json fields = Json::object();
  if (!delta.reasoning.empty()) fields.add("reasoning_content", delta.reasoning);
  if (!delta.text.empty()) fields.add("content", delta.text);
  Json calls = Json::array();
  for (const CallPiece& piece : delta.calls) calls.push(chat_call_piece_json(piece, delta.so_far));
  if (!delta.calls.empty()) fields.add("tool_calls", calls);
  const Json choice = Json::object({{"delta", fields}});
  return delta.is_end ? choice : with_logprobs(choice, new_tokens(delta));
}

Json ChatReply::with_logprobs(Json choice, std::span<const GeneratedToken> tokens) const {
  if (settings_.generation.logprobs)
    choice.add("logprobs", Json::object({{"content", logprobs_json(tokens, model_)}}));
  return choice;
}

void post_chat_completion(Call& call) {
  InferenceJob job(call);
  const RequestSettings settings = read_chat(call, job);
  ChatReply reply(call.service.model, call.model_id(), settings, assistant_prefix_of(job.prompt(0)));
  job.answer(settings, reply);
}

}  // namespace fovea::server
