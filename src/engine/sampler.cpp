#include "engine/sampler.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "base/error.h"
#include "base/recycling.h"
#include "device/log_sum_exp.h"

namespace fovea {
namespace {

struct Candidate {
  TokenId id;
  float logit;
};

/// The `count` largest logits, largest first; of equal ones, the lower id.
ScratchVector<Candidate> likeliest(std::span<const float> logits, std::size_t count) {
  const auto is_likelier = [](const Candidate& a, const Candidate& b) {
    return a.logit != b.logit ? a.logit > b.logit : a.id < b.id;
  };
  count = std::min(count, logits.size());
  // A heap with the least likely on top, which turns most logits away with one comparison.
  ScratchVector<Candidate> candidates(count);
  for (TokenId id = 0; id < std::ssize(candidates); ++id) candidates[id] = {id, logits[id]};
  std::ranges::make_heap(candidates, is_likelier);
  const auto next_likelier = [&](auto from) {
    return std::find_if(from, logits.end(),
                        [least = candidates.front().logit](float x) { return x > least; });
  };
  for (auto at = next_likelier(logits.begin() + std::ssize(candidates)); at != logits.end();
       at = next_likelier(at + 1)) {
    std::ranges::pop_heap(candidates, is_likelier);
    candidates.back() = {static_cast<TokenId>(at - logits.begin()), *at};
    std::ranges::push_heap(candidates, is_likelier);
  }
  std::ranges::sort(candidates, is_likelier);
  return candidates;
}

ScratchVector<float> adjusted_logits(std::span<const float> logits, std::span<const TokenId> history,
                                     const Sampling& settings) {
  constexpr float kLargest = 1e30F;
  if (settings.repeat_last_n >= 0)
    history = history.last(std::min<std::size_t>(history.size(), settings.repeat_last_n));
  std::map<TokenId, float> counts;
  for (const TokenId token : history) {
    if (token < std::ssize(logits)) ++counts[token];
  }
  ScratchVector<float> result(logits.begin(), logits.end());
  for (const auto [token, bias] : settings.logit_bias) {
    if (token < std::ssize(result)) result[token] = std::clamp(result[token] + bias, -kLargest, kLargest);
  }
  for (const auto& [token, count] : counts) {
    float& logit = result.at(token);
    logit = logit > 0 ? logit / settings.repeat_penalty : logit * settings.repeat_penalty;
    logit = std::clamp(logit - count * settings.frequency_penalty - settings.presence_penalty, -kLargest,
                       kLargest);
  }
  return result;
}

/// Each candidate's weight, the first being 1, added to those before it.
ScratchVector<double> running_weights(std::span<const Candidate> candidates, double temperature) {
  ScratchVector<double> sums;
  double total = 0;
  for (const Candidate& candidate : candidates) {
    sums.push_back(total += std::exp((candidate.logit - candidates.front().logit) / temperature));
  }
  return sums;
}

/// The first index at which the running sum reaches `share` of the whole.
std::size_t index_at_share(const ScratchVector<double>& sums, double share) {
  return std::ranges::lower_bound(sums, share * sums.back()) - sums.begin();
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
  if (!std::ranges::all_of(output, [](float value) { return std::isfinite(value); })) {
    throw EngineFailure("the model's output is not finite; its weights may be corrupt");
  }
}

Sampler::Sampler(const Sampling& settings)
    : settings_(settings), seed_(settings.seed ? *settings.seed : std::random_device()()) {
  check_sampling(settings);
}

TokenId Sampler::choose(std::span<const float> logits, std::span<const TokenId> history,
                        std::size_t dropped) const {
  ScratchVector<float> adjusted;
  if (settings_.repeat_penalty != 1 || settings_.presence_penalty != 0 || settings_.frequency_penalty != 0 ||
      !settings_.logit_bias.empty()) {
    logits = adjusted = adjusted_logits(logits, history, settings_);
  }
  if (settings_.temperature == 0) return likeliest(logits, 1).front().id;

  ScratchVector<Candidate> candidates =
      likeliest(logits, settings_.top_k > 0 ? settings_.top_k : logits.size());
  if (settings_.top_p < 1)
    candidates.resize(index_at_share(running_weights(candidates, 1), settings_.top_p) + 1);
  const float floor = candidates.front().logit + std::log(settings_.min_p);
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.logit < floor; });
  const double draw = uniform(seed_, history.size() + dropped);
  return candidates[index_at_share(running_weights(candidates, settings_.temperature), draw)].id;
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
