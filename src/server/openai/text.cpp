#include "server/openai/text.h"

#include <algorithm>
#include <set>

#include "server/common/reply/parts.h"

namespace fovea::server {
namespace {

int count_characters(std::string_view bytes) {
  return static_cast<int>(std::ranges::count_if(bytes, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

Json alternatives_by_text(const GeneratedToken& token, const Model& model) {
  Json alternatives = Json::object();
  std::set<std::string> keys;  // parts of characters all print as U+FFFD
  for (const TokenLogprob& likely : token.top) {
    const std::string bytes = model.token_bytes(likely.id);
    if (keys.insert(Json(bytes).text()).second) alternatives.add(bytes, likely.logprob);
  }
  return alternatives;
}

}  // namespace

TextReply::TextReply(Model model, std::string model_id, Settings settings)
    : OpenAiReply({.id_prefix = "cmpl-", .whole = "text_completion", .chunk = "text_completion"},
                  std::move(model), std::move(model_id), std::move(settings)) {}

Json TextReply::whole_choice(int answer, const Completion& completion) {
  return choice_piece(answer, completion.text, completion.tokens);
}

Json TextReply::choice_piece(int answer, std::string_view text, std::span<const GeneratedToken> tokens) {
  const bool has_logprobs = settings_.generation.logprobs && !tokens.empty();
  return Json::object({{"text", text}, {"logprobs", has_logprobs ? logprobs(answer, tokens) : Json()}});
}

Json TextReply::logprobs(int answer, std::span<const GeneratedToken> tokens) {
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

}  // namespace fovea::server
