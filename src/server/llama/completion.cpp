#include <algorithm>
#include <string>
#include <vector>

#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/format.h"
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

/// llama-server's own reply to /completion. One answer is an object, and several are an array.
class NativeReply final : public ReplyFormat {
 public:
  /// `body` may ask for token ids, or for only some fields.
  NativeReply(const Call& call, const InferenceJob& job, RequestSettings settings, const Field& body)
      : service_(call.service),
        model_id_(call.model_id()),
        job_(job),
        settings_(std::move(settings)),
        has_token_ids_(body["return_tokens"].flag_or(false) || settings_.stream) {
    for (const Field& path : body["response_fields"].items(kMostWantedFields)) {
      if (std::ranges::count(wanted_fields_, path.text()) == 0) wanted_fields_.push_back(path.text());
    }
  }

  Json whole(std::span<const Completion> answers) override {
    Events results;
    for (int index = 0; const Completion& answer : answers)
      results.push_back(result(index++, answer, answer.text, answer.tokens));
    return results.size() == 1 ? results.front() : Json::array_of(results);
  }

  Json blank_event(int answer, int prompt_tokens) override {
    return piece(answer, {.prompt_tokens = prompt_tokens}, "", {});
  }

  Events events(int answer, const Delta& delta) override {
    Events out;
    if (!delta.is_end || !delta.text.empty())
      out.push_back(piece(answer, delta.so_far, delta.text, new_tokens(delta)));
    if (delta.is_end) out.push_back(result(answer, delta.so_far, "", {}));
    return out;
  }

 private:
  /// The result without `text` and `tokens` is a stream's last event.
  Json result(int answer, const Completion& completion, std::string_view text,
              std::span<const GeneratedToken> tokens) const {
    const Prompt& prompt = job_.prompt(answer / settings_.choices);
    const Json generation_settings =
        settings_json(settings_).add("stop", Json::array_of(settings_.generation.stop_strings));
    Json object = content(answer, completion, text, tokens)
                      .add("stop", true)
                      .add("id_slot", job_.slot())
                      .add("model", model_id_)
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

  Json piece(int answer, const Completion& so_far, std::string_view text,
             std::span<const GeneratedToken> tokens) const {
    Json event = content(answer, so_far, text, tokens).add("stop", false).add("id_slot", -1);
    add_probabilities(event, tokens);
    if (settings_.timings_per_token && !tokens.empty()) event.add("timings", timings_json(so_far));
    return event;
  }

  Json content(int answer, const Completion& so_far, std::string_view text,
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

  void add_probabilities(Json& object, std::span<const GeneratedToken> tokens) const {
    if (settings_.generation.logprobs && !tokens.empty())
      object.add(kProbabilities, logprobs_json(tokens, service_.model));
  }

  const Service& service_;
  const std::string& model_id_;
  const InferenceJob& job_;
  RequestSettings settings_;
  bool has_token_ids_;
  std::vector<std::string> wanted_fields_;
};

}  // namespace

void post_native_completion(Call& call) {
  InferenceJob job(call);
  const Field body = call.take_body();
  const RequestSettings settings = job.accept_raw_prompts(body);
  NativeReply reply(call, job, settings, body);
  job.answer(settings, reply);
}

}  // namespace fovea::server
