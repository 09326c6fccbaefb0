#include "engine/sampling/draw.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <numeric>

namespace fovea {
namespace {

/// Without top-k, this many tokens usually settle the draw.
constexpr std::size_t kLikelyEnough = 256;

/// Of equal logits, the lower id counts as likelier.
constexpr auto is_likelier = [](const TokenCandidate& a, const TokenCandidate& b) {
  return a.logit != b.logit ? a.logit > b.logit : a.id < b.id;
};

/// Each candidate's weight, the first being 1, added to those before it.
std::vector<double> running_weights(std::span<const TokenCandidate> candidates, double temperature) {
  std::vector<double> sums;
  double total = 0;
  for (const TokenCandidate& candidate : candidates) {
    sums.push_back(total += std::exp((candidate.logit - candidates.front().logit) / temperature));
  }
  return sums;
}

/// The first index at which the running sum reaches `share` of the whole, `unseen` weight included.
std::size_t index_at_share(const std::vector<double>& sums, double share, double unseen = 0) {
  return std::ranges::lower_bound(sums, share * (sums.back() + unseen)) - sums.begin();
}

/// With the tokens in order from the likeliest, whose logit is `best`, to `last`: the one at which their
/// running weight reaches `share` of the whole. Weights are summed in bands of logits, so that only one band
/// needs sorting.
TokenCandidate candidate_at_share(std::span<const float> logits, float best, TokenCandidate last,
                                  double temperature, double share) {
  constexpr int kBands = 1024;
  constexpr float kBandsPerUnit = 16;
  const auto band_of = [&](float logit) {
    return static_cast<int>(std::min((best - logit) * kBandsPerUnit, kBands - 1.0F));
  };
  const auto weight_of = [&](float logit) { return std::exp((logit - best) / temperature); };
  const auto for_each_candidate = [&](auto visit) {
    for (TokenId id = 0; id < std::ssize(logits); ++id) {
      if (!is_likelier(last, {id, logits[id]})) visit(TokenCandidate{id, logits[id]});
    }
  };
  std::array<double, kBands> sums{};
  for_each_candidate(
      [&](TokenCandidate candidate) { sums[band_of(candidate.logit)] += weight_of(candidate.logit); });
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const double target = share * sums.back();
  const auto band = std::ranges::lower_bound(sums, target) - sums.begin();

  std::vector<TokenCandidate> members;
  for_each_candidate([&](TokenCandidate candidate) {
    if (band_of(candidate.logit) == band) members.push_back(candidate);
  });
  std::ranges::sort(members, is_likelier);
  double sum = band > 0 ? sums[band - 1] : 0;
  for (const TokenCandidate& member : members) {
    if ((sum += weight_of(member.logit)) >= target) return member;
  }
  return members.back();
}

}  // namespace

std::vector<TokenCandidate> likeliest(std::span<const float> logits, std::size_t count,
                                      const TokenTest& fits) {
  // A heap with the least likely on top, which turns most logits away with one comparison.
  std::vector<TokenCandidate> candidates;
  candidates.reserve(std::min(count, logits.size()));
  TokenId seen = 0;
  for (; seen < std::ssize(logits) && candidates.size() < count; ++seen) {
    if (!fits || fits(seen)) candidates.push_back({seen, logits[seen]});
  }
  if (candidates.empty()) return candidates;
  std::ranges::make_heap(candidates, is_likelier);
  const auto next_likelier = [&](auto from) {
    return find_rare(from, logits.end(), [least = candidates.front().logit](float x) { return x > least; });
  };
  for (auto at = next_likelier(logits.begin() + seen); at != logits.end(); at = next_likelier(at + 1)) {
    const auto id = static_cast<TokenId>(at - logits.begin());
    if (fits && !fits(id)) continue;
    std::ranges::pop_heap(candidates, is_likelier);
    candidates.back() = {id, *at};
    std::ranges::push_heap(candidates, is_likelier);
  }
  std::ranges::sort(candidates, is_likelier);
  return candidates;
}

std::optional<TokenId> draw_from_likeliest(std::span<const float> logits, const Sampling& settings,
                                           double uniform, const TokenTest& fits) {
  const std::size_t top_k = settings.temperature == 0 ? 1 : settings.top_k;
  std::vector<TokenCandidate> candidates = likeliest(logits, top_k > 0 ? top_k : kLikelyEnough, fits);
  if (candidates.empty()) return std::nullopt;
  if (top_k == 1) return candidates.front().id;

  // A step is settled if it ends alike whether the unseen tokens weigh nothing or each as much as the last
  // seen.
  std::size_t unseen = top_k == 0 && candidates.size() == kLikelyEnough ? logits.size() - kLikelyEnough : 0;
  const auto settled_index = [&](double temperature, double part, std::size_t limit) {
    const std::vector<double> sums = running_weights(candidates, temperature);
    const double last_weight = std::exp((candidates.back().logit - candidates.front().logit) / temperature);
    const std::size_t lowest = std::min(index_at_share(sums, part), limit);
    const std::size_t highest = std::min(index_at_share(sums, part, unseen * last_weight), limit);
    return lowest == highest ? std::optional(lowest) : std::nullopt;
  };

  const float floor = candidates.front().logit + std::log(settings.min_p);
  std::optional<std::size_t> last = candidates.size();  // which stands for an unseen token
  if (candidates.back().logit < floor)
    last = std::ranges::count_if(candidates,
                                 [&](TokenCandidate candidate) { return candidate.logit >= floor; }) -
           1;
  if (settings.top_p < 1) last = settled_index(1, settings.top_p, *last);
  if (!last) return std::nullopt;
  if (*last < candidates.size()) {
    candidates.resize(*last + 1);
    unseen = 0;
  }
  const std::optional<std::size_t> drawn = settled_index(settings.temperature, uniform, candidates.size());
  return drawn ? std::optional(candidates[*drawn].id) : std::nullopt;
}

TokenId draw(std::span<const float> logits, const Sampling& settings, double uniform) {
  if (const std::optional<TokenId> token = draw_from_likeliest(logits, settings, uniform, {})) return *token;
  const float best = likeliest(logits, 1).front().logit;
  TokenCandidate last{INT_MAX, best + std::log(settings.min_p)};
  if (settings.top_p < 1) {
    const TokenCandidate last_by_top_p =
        candidate_at_share(logits, best, {INT_MAX, -INFINITY}, 1, settings.top_p);
    last = std::min(last, last_by_top_p, is_likelier);
  }
  return candidate_at_share(logits, best, last, settings.temperature, uniform).id;
}

}  // namespace fovea
