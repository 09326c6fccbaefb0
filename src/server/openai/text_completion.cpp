#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "base/utf8.h"
#include "server/common/endpoints.h"
#include "server/common/job.h"
#include "server/common/reply/parts.h"
#include "server/openai/openai.h"

namespace fovea::server {
namespace {

Json alternatives_by_text(const GeneratedToken& token, const Model& model) {
  Json alternatives = Json::object();
  std::set<std::string> keys;  // parts of characters all print as U+FFFD
  for (const TokenLogprob& likely : token.top) {
    const std::string bytes = model.token_bytes(likely.id);
    if (keys.insert(Json(bytes).text()).second) alternatives.add(bytes, likely.logprob);
  }
  return alternatives;
}

/// OpenAI's text_completion. Its log-probabilities come both as OpenAI's arrays and as llama-server's
/// `content`.
class TextReply final : public OpenAiReply {
 public:
  TextReply(Model model, std::string model_id, RequestSettings settings)
      : OpenAiReply({.id_prefix = "cmpl-", .whole = "text_completion", .chunk = "text_completion"},
                    std::move(model), std::move(model_id), std::move(settings)) {}

 private:
  Json whole_choice(int answer, const Completion& completion) override {
    return choice_piece(answer, completion.text, completion.tokens);
  }

  Json choice_piece(int answer, std::string_view text, std::span<const GeneratedToken> tokens) override {
    const bool has_logprobs = settings_.generation.logprobs && !tokens.empty();
    return Json::object({{"text", text}, {"logprobs", has_logprobs ? logprobs(answer, tokens) : Json()}});
  }

  Json logprobs(int answer, std::span<const GeneratedToken> tokens) {
    Json texts = Json::array();
    Json values = Json::array();
    Json offsets = Json::array();
    for (const GeneratedToken& token : tokens) {
      const std::string bytes = model_.token_bytes(token.id);
      texts.push(bytes);
      values.push(token.logprob);
      offsets.push(characters_[answer]);
      characters_[answer] += count_characters(bytes);
    }
    const Json alternatives = Json::deferred_array(
        tokens, [this](const GeneratedToken& token) { return alternatives_by_text(token, model_); });
    return Json::object({{"tokens", texts},
                         {"token_logprobs", values},
                         {"top_logprobs", alternatives},
                         {"text_offset", offsets},
                         {"content", logprobs_json(tokens, model_)}});
  }

  std::map<int, std::size_t> characters_;  // of each answer so far
};

}  // namespace

void post_text_completion(Call& call) {
  InferenceJob job(call);
  const RequestSettings settings = job.accept_raw_prompts(call.take_body());
  TextReply reply(call.service.model, call.model_id(), settings);
  job.answer(settings, reply);
}

}  // namespace fovea::server
