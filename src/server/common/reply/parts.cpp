#include "server/common/reply/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "fovea/io.h"
#include "fovea/system.h"
#include "server/media/base64.h"

namespace fovea::server {
namespace {

struct Totals {
  std::int64_t prompt_tokens = 0;
  std::int64_t cached_tokens = 0;
  std::int64_t generated_tokens = 0;
  std::int64_t timed_tokens = 0;  // the first token counts as prefill
  double prompt_seconds = 0;
  double generation_seconds = 0;
  DraftCount drafts;
  DraftCount prediction_drafts;
};

DraftCount operator+(const DraftCount& a, const DraftCount& b) {
  return {a.drafted + b.drafted, a.accepted + b.accepted};
}

/// A prompt's choices run side by side, and prompts one after another.
Totals add_up(std::span<const Completion> answers, int choices) {
  Totals totals;
  for (; !answers.empty(); answers = answers.subspan(choices)) {
    totals.prompt_tokens += answers.front().prompt_tokens;
    totals.cached_tokens += answers.front().cached_tokens;
    totals.prompt_seconds += answers.front().prompt_seconds;
    double longest = 0;
    for (const Completion& answer : answers.first(choices)) {
      totals.generated_tokens += std::ssize(answer.tokens);
      if (!answer.tokens.empty()) totals.timed_tokens += std::ssize(answer.tokens) - 1;
      totals.drafts = totals.drafts + answer.drafts;
      totals.prediction_drafts = totals.prediction_drafts + answer.prediction_drafts;
      longest = std::max(longest, answer.generation_seconds);
    }
    totals.generation_seconds += longest;
  }
  return totals;
}

/// A token may hold part of a character; its `bytes` stay exact.
Json token_json(TokenId id, float logprob, const Model& model) {
  const std::string bytes = model.token_bytes(id);
  return Json::object({{"id", id}, {"token", bytes}, {"bytes", bytes_json(bytes)}, {"logprob", logprob}});
}

}  // namespace

std::string random_id(std::string_view prefix) {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}{:08x}{:08x}", prefix, random(), random(), random(), random());
}

std::string fingerprint() {
  return "fovea-" + version();
}

Json usage_json(const TokenCounts& tokens) {
  return Json::object({{"prompt_tokens", tokens.prompt},
                       {"completion_tokens", tokens.generated},
                       {"total_tokens", tokens.prompt + tokens.generated},
                       {"prompt_tokens_details", Json::object({{"cached_tokens", tokens.cached}})}});
}

Json usage_json(std::span<const Completion> answers, int choices, const Model& model) {
  const Totals totals = add_up(answers, choices);
  const auto [drafted, accepted] = totals.prediction_drafts;
  std::int64_t reasoned = 0;
  for (const Completion& answer : answers) reasoned += reasoning_tokens(answer, model);
  return usage_json({totals.prompt_tokens, totals.cached_tokens, totals.generated_tokens})
      .add("completion_tokens_details", Json::object({{"reasoning_tokens", reasoned},
                                                      {"accepted_prediction_tokens", accepted},
                                                      {"rejected_prediction_tokens", drafted - accepted}}));
}

Json timings_json(std::span<const Completion> answers, int choices) {
  const Totals totals = add_up(answers, choices);
  const std::int64_t computed = totals.prompt_tokens - totals.cached_tokens;
  return Json::object(
      {{"cache_n", totals.cached_tokens},
       {"prompt_n", computed},
       {"prompt_ms", totals.prompt_seconds * 1000},
       {"prompt_per_token_ms", ratio(totals.prompt_seconds * 1000, computed)},
       {"prompt_per_second", ratio(computed, totals.prompt_seconds)},
       {"predicted_n", totals.generated_tokens},
       {"predicted_ms", totals.generation_seconds * 1000},
       {"predicted_per_token_ms", ratio(totals.generation_seconds * 1000, totals.timed_tokens)},
       {"predicted_per_second", ratio(totals.timed_tokens, totals.generation_seconds)},
       {"draft_n", totals.drafts.drafted},
       {"draft_n_accepted", totals.drafts.accepted}});
}

Json timings_json(const Completion& answer) {
  return timings_json({&answer, 1}, 1);
}

Json logprobs_json(std::span<const GeneratedToken> tokens, const Model& model) {
  return Json::deferred_array(tokens, [&model](const GeneratedToken& token) {
    Json top = Json::array();
    for (const TokenLogprob& likely : token.top) top.push(token_json(likely.id, likely.logprob, model));
    Json entry = token_json(token.id, token.logprob, model);
    entry.add("top_logprobs", top);
    return entry;
  });
}

Json bytes_json(std::string_view bytes) {
  Json numbers = Json::array();
  for (const char byte : bytes) numbers.push(static_cast<unsigned char>(byte));
  return numbers;
}

std::string picture_url(RgbImage picture, int side) {
  return data_url("image/jpeg", to_jpeg(fit_within(std::move(picture), side)));
}

std::span<const GeneratedToken> new_tokens(const Delta& delta) {
  return std::span(delta.so_far.tokens).last(delta.is_end ? 0 : 1);
}

}  // namespace fovea::server
