#include "engine/sampling/sampler.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "base/error.h"
#include "base/task_log.h"
#include "device/log_sum_exp.h"
#include "engine/sampling/draw.h"

namespace fovea {
namespace {

bool adjusts_logits(const Sampling& settings) {
  return settings.repeat_penalty != 1 || settings.presence_penalty != 0 || settings.frequency_penalty != 0 ||
         !settings.logit_bias.empty();
}

bool may_raise_logits(const Sampling& settings) {
  return settings.repeat_penalty < 1 || settings.presence_penalty < 0 || settings.frequency_penalty < 0 ||
         std::ranges::any_of(settings.logit_bias, [](const LogitBias& entry) { return entry.bias > 0; });
}

/// Applies the biases and the penalties. logit_of(token) points to its logit, or is null.
template <typename LogitOf>
void adjust(const LogitOf& logit_of, std::span<const TokenId> history, const Sampling& settings) {
  constexpr float kLargest = 1e30F;
  if (settings.repeat_last_n >= 0)
    history = history.last(std::min<std::size_t>(history.size(), settings.repeat_last_n));
  std::map<float*, float> counts;
  for (const TokenId token : history) {
    if (float* logit = logit_of(token)) ++counts[logit];
  }
  for (const auto [token, bias] : settings.logit_bias) {
    if (float* logit = logit_of(token)) *logit = std::clamp(*logit + bias, -kLargest, kLargest);
  }
  for (const auto& [place, count] : counts) {
    float& logit = *place;
    logit = logit > 0 ? logit / settings.repeat_penalty : logit * settings.repeat_penalty;
    logit = std::clamp(logit - count * settings.frequency_penalty - settings.presence_penalty, -kLargest,
                       kLargest);
  }
}

std::vector<float> adjusted_logits(std::span<const float> logits, std::span<const TokenId> history,
                                   const Sampling& settings) {
  std::vector<float> result(logits.begin(), logits.end());
  adjust([&](TokenId token) { return token >= 0 && token < std::ssize(result) ? &result[token] : nullptr; },
         history, settings);
  return result;
}

/// In [0, 1), from the SplitMix64 mixing function.
double uniform(std::uint64_t seed, std::uint64_t index) {
  const auto mix = [](std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9U;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBU;
    return x ^ (x >> 31);
  };
  return static_cast<double>(mix(mix(seed) + (index + 1) * 0x9E3779B97F4A7C15U) >> 11) * 0x1p-53;
}

void require(bool holds, const char* rule) {
  if (!holds) fail("{}", rule);
}

}  // namespace

void check_sampling(const Sampling& settings) {
  require(settings.temperature >= 0 && std::isfinite(settings.temperature),
          "the temperature must be 0 or more");
  require(settings.top_k >= 0, "top-k must be 0 or more");
  require(settings.top_p >= 0 && settings.top_p <= 1, "top-p must be from 0 to 1");
  require(settings.min_p >= 0 && settings.min_p <= 1, "min-p must be from 0 to 1");
  require(settings.repeat_penalty > 0 && std::isfinite(settings.repeat_penalty),
          "the repeat penalty must be above 0");
  require(std::isfinite(settings.presence_penalty + settings.frequency_penalty), "penalties must be finite");
  require(settings.repeat_last_n >= -1, "repeat-last-n must be -1 or more");
  for (const LogitBias& entry : settings.logit_bias)
    require(!std::isnan(entry.bias), "a logit bias must be a number");
}

void require_finite(std::span<const float> output) {
  const TaskLog::Operation operation("sampling");
  if (find_rare(output.begin(), output.end(), [](float value) { return !std::isfinite(value); }) !=
      output.end()) {
    throw EngineFailure("the model's output is not finite; its weights may be corrupt");
  }
}

Sampler::Sampler(const Sampling& settings)
    : settings_(settings), seed_(settings.seed ? *settings.seed : std::random_device()()) {
  check_sampling(settings);
}

TokenId Sampler::choose(std::span<const float> logits, std::span<const TokenId> history,
                        std::size_t dropped) const {
  const TaskLog::Operation operation("sampling");
  std::vector<float> adjusted;
  if (adjusts_logits(settings_)) logits = adjusted = adjusted_logits(logits, history, settings_);
  return draw(logits, settings_, uniform(seed_, history.size() + dropped));
}

TokenId Sampler::choose_among(std::span<const TokenId> tokens, std::span<const float> logits,
                              std::span<const TokenId> history, std::size_t dropped) const {
  std::vector<float> adjusted;
  if (adjusts_logits(settings_)) logits = adjusted = adjusted_logits(logits, history, settings_);
  std::vector<float> theirs(tokens.size());
  std::ranges::transform(tokens, theirs.begin(), [&](TokenId token) { return logits[token]; });
  return tokens[draw(theirs, settings_, uniform(seed_, history.size() + dropped))];
}

std::optional<TokenId> Sampler::choose_if(const std::function<bool(TokenId)>& fits,
                                          std::span<const float> logits, std::span<const TokenId> history,
                                          std::size_t dropped) const {
  std::vector<float> adjusted;
  if (adjusts_logits(settings_)) logits = adjusted = adjusted_logits(logits, history, settings_);
  return draw_from_likeliest(logits, settings_, uniform(seed_, history.size() + dropped), fits);
}

int Sampler::candidates_needed() const {
  // Without top-k, every token has a part in the draw.
  if (top_k() == 0 || may_raise_logits(settings_)) return 0;
  // One more shows that there is no tie for the last place, and others stand in for those that are penalised.
  const int spare = adjusts_logits(settings_) ? 63 : 1;
  for (const int count : {4, 64, 128, 256}) {
    if (top_k() <= count - spare) return count;
  }
  return 0;
}

std::optional<TokenId> Sampler::choose_from(std::span<const TokenCandidate> candidates, int sampled,
                                            std::span<const TokenId> history, std::size_t dropped) const {
  if (candidates.empty() || candidates_needed() == 0) return std::nullopt;
  // No other token is above this, and adjusting only lowers it.
  const float bound = std::ranges::min(candidates, {}, &TokenCandidate::logit).logit;
  const auto place_of = [&](TokenId token) {
    return std::ranges::lower_bound(candidates, token, {}, &TokenCandidate::id) - candidates.begin();
  };
  std::vector<float> logits;
  for (const TokenCandidate& candidate : candidates.first(place_of(sampled)))
    logits.push_back(candidate.logit);
  const auto logit_of = [&](TokenId token) {
    const auto place = place_of(token);
    return place < std::ssize(logits) && candidates[place].id == token ? &logits[place] : nullptr;
  };
  if (adjusts_logits(settings_)) adjust(logit_of, history, settings_);
  if (std::ranges::count_if(logits, [&](float logit) { return logit > bound; }) < top_k())
    return std::nullopt;
  return candidates[draw(logits, settings_, uniform(seed_, history.size() + dropped))].id;
}

GeneratedToken with_logprobs(TokenId token, std::span<const float> logits, int alternatives) {
  const double offset = log_sum_exp(logits);
  GeneratedToken result{token, static_cast<float>(logits[token] - offset)};
  if (alternatives == 0) return result;
  for (const auto [id, logit] : likeliest(logits, alternatives)) {
    result.top.push_back({id, static_cast<float>(logit - offset)});
  }
  return result;
}

}  // namespace fovea
