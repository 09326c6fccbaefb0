#include "server/openai/openai.h"

#include "server/common/reply/parts.h"

namespace fovea::server {
namespace {

const char* finish_reason_of(const Completion& ended) {
  if (ended.finish_reason != FinishReason::stop) return "length";
  return ended.tool_calls.empty() ? "stop" : "tool_calls";
}

/// OpenAI's clients know no finish_reason for a loop, so vLLM's stop_reason reports it.
Json with_place_and_end(Json choice, int answer, const Completion* ended) {
  choice.add("index", answer);
  if (ended == nullptr) return choice.add("finish_reason", Json());
  choice.add("finish_reason", finish_reason_of(*ended));
  if (ended->finish_reason == FinishReason::cut) choice.add("stop_reason", "repetition_detected");
  return choice;
}

}  // namespace

OpenAiReply::OpenAiReply(ObjectNames names, Model model, std::string model_id, RequestSettings settings)
    : model_(std::move(model)),
      settings_(std::move(settings)),
      names_(names),
      model_id_(std::move(model_id)),
      id_(random_id(names.id_prefix)) {}

Json OpenAiReply::envelope(const char* object, const Json& choices) const {
  return Json::object({{"id", id_},
                       {"object", object},
                       {"created", created_},
                       {"model", model_id_},
                       {"system_fingerprint", fingerprint()},
                       {"choices", choices}});
}

Json OpenAiReply::chunk(int answer, Json choice, const Completion* ended) const {
  return envelope(names_.chunk, Json::array({with_place_and_end(std::move(choice), answer, ended)}));
}

Json OpenAiReply::whole(std::span<const Completion> answers) {
  Json choices = Json::array();
  bool is_truncated = false;
  for (int index = 0; const Completion& answer : answers) {
    choices.push(with_place_and_end(whole_choice(index, answer), index, &answer));
    is_truncated |= answer.dropped_messages > 0;
    ++index;
  }
  Json reply = envelope(names_.whole, choices);
  if (is_truncated) reply.add("truncated", true);
  return reply.add("usage", usage_json(answers, settings_.choices, model_))
      .add("timings", timings_json(answers, settings_.choices));
}

Json OpenAiReply::blank_event(int answer, int /*prompt_tokens*/) {
  return chunk(answer, choice_piece(answer, "", {}));
}

Json OpenAiReply::choice_delta(int answer, const Delta& delta) {
  return choice_piece(answer, delta.text, new_tokens(delta));
}

Events OpenAiReply::events(int answer, const Delta& delta) {
  Events result;
  const bool is_token_wanted = settings_.generation.logprobs || settings_.timings_per_token;
  if (has_output(delta) || (!delta.is_end && is_token_wanted)) {
    Json& piece = result.emplace_back(chunk(answer, choice_delta(answer, delta)));
    if (settings_.timings_per_token) piece.add("timings", timings_json(delta.so_far));
  }
  if (delta.is_end) {
    Json& last = result.emplace_back(chunk(answer, choice_piece(answer, "", {}), &delta.so_far));
    if (delta.so_far.dropped_messages > 0) last.add("truncated", true);
    if (!settings_.include_usage) last.add("timings", timings_json(delta.so_far));
  }
  return result;
}

Events OpenAiReply::closing(std::span<const Completion> answers) {
  Events result;
  if (settings_.include_usage) {
    result.push_back(envelope(names_.chunk, Json::array())
                         .add("usage", usage_json(answers, settings_.choices, model_))
                         .add("timings", timings_json(answers, settings_.choices)));
  }
  result.push_back(Json::verbatim("[DONE]"));
  return result;
}

}  // namespace fovea::server
