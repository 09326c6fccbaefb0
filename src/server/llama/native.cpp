#include "server/llama/native.h"

#include <algorithm>

#include "server/common/reply/parts.h"

namespace fovea::server {
namespace {

constexpr std::size_t kMostWantedFields = 64;
constexpr std::string_view kProbabilities = "completion_probabilities";

const char* stop_type(const Completion& completion) {
  if (completion.finish_reason == FinishReason::cut) return "repetition";
  if (completion.finish_reason != FinishReason::stop) return "limit";
  return completion.stop_string.empty() ? "eos" : "word";
}

}  // namespace

NativeReply::NativeReply(const Service& service, const Job& job, Settings settings, const Field& body)
    : service_(service),
      job_(job),
      settings_(std::move(settings)),
      has_token_ids_(body["return_tokens"].flag_or(false) || settings_.stream) {
  for (const Field& path : body["response_fields"].items(kMostWantedFields))
    wanted_fields_.push_back(path.text());
}

Json NativeReply::whole(std::span<const Completion> answers) {
  Events results;
  for (int index = 0; const Completion& answer : answers)
    results.push_back(result(index++, answer, answer.text, answer.tokens));
  return results.size() == 1 ? results.front() : Json::array_of(results);
}

Json NativeReply::blank_event(int answer, int prompt_tokens) {
  return piece(answer, {.prompt_tokens = prompt_tokens}, "", {});
}

Events NativeReply::events(int answer, const Delta& delta) {
  Events news;
  if (!delta.is_end || !delta.text.empty())
    news.push_back(piece(answer, delta.so_far, delta.text, new_tokens(delta)));
  if (delta.is_end) news.push_back(result(answer, delta.so_far, "", {}));
  return news;
}

Json NativeReply::content(int answer, const Completion& so_far, std::string_view text,
                          std::span<const GeneratedToken> tokens) const {
  Json ids = Json::array();
  if (has_token_ids_) {
    for (const GeneratedToken& token : tokens) ids.push(token.id);
  }
  return Json::object({{"index", answer},
                       {"content", text},
                       {"tokens", ids},
                       {"tokens_predicted", so_far.tokens.size()},
                       {"tokens_evaluated", so_far.prompt_tokens}});
}

void NativeReply::add_probabilities(Json& object, std::span<const GeneratedToken> tokens) const {
  if (settings_.generation.logprobs && !tokens.empty())
    object.add(kProbabilities, logprobs_json(tokens, service_.model));
}

Json NativeReply::piece(int answer, const Completion& so_far, std::string_view text,
                        std::span<const GeneratedToken> tokens) const {
  Json event = content(answer, so_far, text, tokens).add("stop", false).add("id_slot", -1);
  add_probabilities(event, tokens);
  if (settings_.timings_per_token && !tokens.empty()) event.add("timings", timings_json(so_far));
  return event;
}

Json NativeReply::result(int answer, const Completion& completion, std::string_view text,
                         std::span<const GeneratedToken> tokens) const {
  const Prompt& prompt = job_.prompt(answer / settings_.choices);
  const Json generation_settings =
      settings_json(settings_).add("stop", Json::array_of(settings_.generation.stop_strings));
  Json object = content(answer, completion, text, tokens)
                    .add("stop", true)
                    .add("id_slot", job_.slot())
                    .add("model", service_.model_id())
                    .add("generation_settings", generation_settings)
                    .add("prompt", service_.model.prompt_text(prompt, service_.options.media_marker))
                    .add("has_new_line", completion.text.find('\n') != std::string::npos)
                    .add("truncated", completion.finish_reason == FinishReason::context_full)
                    .add("stop_type", stop_type(completion))
                    .add("stopping_word", completion.stop_string)
                    .add("tokens_cached", completion.cached_tokens)
                    .add("timings", timings_json(completion));
  if (!wanted_fields_.empty()) object = object.select(wanted_fields_);
  if (wanted_fields_.empty() || std::ranges::count(wanted_fields_, kProbabilities) > 0)
    add_probabilities(object, tokens);
  return object;
}

}  // namespace fovea::server
