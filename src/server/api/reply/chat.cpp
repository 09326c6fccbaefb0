#include "server/api/reply/chat.h"

#include "server/api/reply/parts.h"

namespace fovea::server {

ChatReply::ChatReply(Model model, std::string model_id, Settings settings, std::string prefill)
    : OpenAiReply({.id_prefix = "chatcmpl-", .whole = "chat.completion", .chunk = "chat.completion.chunk"},
                  std::move(model), std::move(model_id), std::move(settings)),
      prefill_(std::move(prefill)) {}

Events ChatReply::opening() {
  Events result;
  for (int answer = 0; answer < settings_.choices; ++answer) {
    const Json delta = Json::object({{"role", "assistant"}, {"content", Json()}});
    result.push_back(chunk(answer, Json::object({{"delta", delta}})));
    if (!prefill_.empty()) result.push_back(chunk(answer, choice_piece(answer, prefill_, {})));
  }
  return result;
}

Json ChatReply::whole_choice(int /*answer*/, const Completion& completion) {
  const Json message = Json::object({{"role", "assistant"}, {"content", prefill_ + completion.text}});
  return with_logprobs(Json::object({{"message", message}}), completion.tokens);
}

Json ChatReply::choice_piece(int /*answer*/, std::string_view text, std::span<const GeneratedToken> tokens) {
  const Json delta = text.empty() && tokens.empty() ? Json::object() : Json::object({{"content", text}});
  const Json choice = Json::object({{"delta", delta}});
  return tokens.empty() ? choice : with_logprobs(choice, tokens);
}

Json ChatReply::with_logprobs(Json choice, std::span<const GeneratedToken> tokens) const {
  if (settings_.generation.logprobs)
    choice.add("logprobs", Json::object({{"content", logprobs_json(tokens, model_)}}));
  return choice;
}

}  // namespace fovea::server
