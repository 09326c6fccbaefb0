#include "engine/sampler.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <map>
#include <numeric>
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

/// Of equal logits, the lower id counts as likelier.
constexpr auto is_likelier = [](const Candidate& a, const Candidate& b) {
  return a.logit != b.logit ? a.logit > b.logit : a.id < b.id;
};

constexpr auto any_token = [](TokenId) { return true; };

/// The `count` likeliest tokens that fit, likeliest first. Only a token that would be among those so far is
/// asked whether it fits.
template <typename Fits>
ScratchVector<Candidate> likeliest(std::span<const float> logits, std::size_t count, const Fits& fits) {
  // A heap with the least likely on top, which turns most logits away with one comparison.
  ScratchVector<Candidate> candidates;
  candidates.reserve(std::min(count, logits.size()));
  TokenId seen = 0;
  for (; seen < std::ssize(logits) && candidates.size() < count; ++seen) {
    if (fits(seen)) candidates.push_back({seen, logits[seen]});
  }
  if (candidates.empty()) return candidates;
  std::ranges::make_heap(candidates, is_likelier);
  const auto next_likelier = [&](auto from) {
    return std::find_if(from, logits.end(),
                        [least = candidates.front().logit](float x) { return x > least; });
  };
  for (auto at = next_likelier(logits.begin() + seen); at != logits.end(); at = next_likelier(at + 1)) {
    const auto id = static_cast<TokenId>(at - logits.begin());
    if (!fits(id)) continue;
    std::ranges::pop_heap(candidates, is_likelier);
    candidates.back() = {id, *at};
    std::ranges::push_heap(candidates, is_likelier);
  }
  std::ranges::sort(candidates, is_likelier);
  return candidates;
}

bool adjusts_logits(const Sampling& settings) {
  return settings.repeat_penalty != 1 || settings.presence_penalty != 0 || settings.frequency_penalty != 0 ||
         !settings.logit_bias.empty();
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

/// `candidates` are the top k.
TokenId draw_from_few(ScratchVector<Candidate> candidates, const Sampling& settings, double draw) {
  if (settings.temperature == 0) return candidates.front().id;
  if (settings.top_p < 1)
    candidates.resize(index_at_share(running_weights(candidates, 1), settings.top_p) + 1);
  const float floor = candidates.front().logit + std::log(settings.min_p);
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.logit < floor; });
  return candidates[index_at_share(running_weights(candidates, settings.temperature), draw)].id;
}

/// With the tokens in order from the likeliest, whose logit is `best`, to `last`: the one at which their
/// running weight reaches `share` of the whole. Weights are summed in bands of logits, so that only one band
/// needs sorting.
Candidate candidate_at_share(std::span<const float> logits, float best, Candidate last, double temperature,
                             double share) {
  constexpr int kBands = 1024;
  constexpr float kBandsPerUnit = 16;
  const auto band_of = [&](float logit) {
    return static_cast<int>(std::min((best - logit) * kBandsPerUnit, kBands - 1.0F));
  };
  const auto weight_of = [&](float logit) { return std::exp((logit - best) / temperature); };
  const auto for_each_candidate = [&](auto visit) {
    for (TokenId id = 0; id < std::ssize(logits); ++id) {
      if (!is_likelier(last, {id, logits[id]})) visit(Candidate{id, logits[id]});
    }
  };
  std::array<double, kBands> sums{};
  for_each_candidate(
      [&](Candidate candidate) { sums[band_of(candidate.logit)] += weight_of(candidate.logit); });
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const double target = share * sums.back();
  const auto band = std::ranges::lower_bound(sums, target) - sums.begin();

  ScratchVector<Candidate> members;
  for_each_candidate([&](Candidate candidate) {
    if (band_of(candidate.logit) == band) members.push_back(candidate);
  });
  std::ranges::sort(members, is_likelier);
  double sum = band > 0 ? sums[band - 1] : 0;
  for (const Candidate& member : members) {
    if ((sum += weight_of(member.logit)) >= target) return member;
  }
  return members.back();
}

/// The same rules as draw_from_few's, without top-k.
TokenId draw_from_all(std::span<const float> logits, const Sampling& settings, double draw) {
  const float best = likeliest(logits, 1, any_token).front().logit;
  Candidate last{INT_MAX, best + std::log(settings.min_p)};
  if (settings.top_p < 1) {
    const Candidate last_by_top_p = candidate_at_share(logits, best, {INT_MAX, -INFINITY}, 1, settings.top_p);
    last = std::min(last, last_by_top_p, is_likelier);
  }
  return candidate_at_share(logits, best, last, settings.temperature, draw).id;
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

int Sampler::top_k() const {
  return settings_.temperature == 0 ? 1 : settings_.top_k;
}

TokenId Sampler::draw(std::span<const float> adjusted, std::size_t index) const {
  const double share = uniform(seed_, index);
  return top_k() > 0 ? draw_from_few(likeliest(adjusted, top_k(), any_token), settings_, share)
                     : draw_from_all(adjusted, settings_, share);
}

TokenId Sampler::choose(std::span<const float> logits, std::span<const TokenId> history,
                        std::size_t dropped) const {
  ScratchVector<float> adjusted;
  if (adjusts_logits(settings_)) logits = adjusted = adjusted_logits(logits, history, settings_);
  return draw(logits, history.size() + dropped);
}

TokenId Sampler::choose_among(std::span<const TokenId> tokens, std::span<const float> logits,
                              std::span<const TokenId> history, std::size_t dropped) const {
  ScratchVector<float> adjusted;
  if (adjusts_logits(settings_)) logits = adjusted = adjusted_logits(logits, history, settings_);
  ScratchVector<float> theirs(tokens.size());
  std::ranges::transform(tokens, theirs.begin(), [&](TokenId token) { return logits[token]; });
  return tokens[draw(theirs, history.size() + dropped)];
}

std::optional<TokenId> Sampler::choose_if(const std::function<bool(TokenId)>& fits,
                                          std::span<const float> logits, std::span<const TokenId> history,
                                          std::size_t dropped) const {
  ScratchVector<float> adjusted;
  if (adjusts_logits(settings_)) logits = adjusted = adjusted_logits(logits, history, settings_);
  ScratchVector<Candidate> candidates = likeliest(logits, top_k() > 0 ? top_k() : logits.size(), fits);
  if (candidates.empty()) return std::nullopt;
  return draw_from_few(std::move(candidates), settings_, uniform(seed_, history.size() + dropped));
}

GeneratedToken with_logprobs(TokenId token, std::span<const float> logits, int alternatives) {
  const double offset = log_sum_exp(logits);
  GeneratedToken result{token, static_cast<float>(logits[token] - offset)};
  if (alternatives == 0) return result;
  for (const auto [id, logit] : likeliest(logits, alternatives, any_token)) {
    result.top.push_back({id, static_cast<float>(logit - offset)});
  }
  return result;
}

}  // namespace fovea
