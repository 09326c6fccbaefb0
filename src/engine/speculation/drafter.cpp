#include "engine/speculation/drafter.h"

#include <algorithm>

namespace fovea {
namespace {

constexpr int kLongestDraft = 15;
constexpr float kFading = 0.9F;

// Whatever the scores promise, drafts that never match waste two tokens and then one in fifty.
constexpr double kBudgetPerToken = 0.02;
constexpr double kBudgetPerHit = 2;

/// Decoding one sequence is bound by memory, so a draft costs little and a hit saves a whole pass. A large
/// batch is bound by compute, and a hit saves only one read of the sequence's KV cache.
float least_chance(int batch_size) {
  return std::min(0.55F, 0.15F + 0.05F * static_cast<float>(batch_size));
}

}  // namespace

void Drafter::DraftContext::follow(TokenId token, const Guesses& guesses) {
  for (int source = 0; source < kSources; ++source) {
    if (guesses[source] && guesses[source]->next == token) cursors[source] = guesses[source]->place + 1;
  }
  std::shift_left(recent.begin(), recent.end(), 1);
  recent.back() = token;
}

std::array<std::uint64_t, 4> Drafter::kinds_of(int source, const NgramIndex::NgramMatch& guess,
                                               const DraftContext& context) {
  const auto kind = [&](std::uint64_t feature, int grade, std::uint64_t token) {
    return token << 12 | feature << 8 | grade << 4 | source;
  };
  const int grade = (guess.length + 1) / 2;  // no match, a short one or a long one
  // Tokens tell apart what lengths cannot: in <loc_60>, the markup repeats and the number does not.
  return {kind(0, guess.length > 0, 0), kind(1, guess.length, 0), kind(2, grade, context.recent.back()),
          kind(3, grade, guess.next)};
}

Drafter::Guesses Drafter::guesses_after(const DraftContext& context) const {
  return {sources_->prediction.find(context.recent, context.cursors[prediction]),
          answer_.find(context.recent, context.cursors[answer]),
          sources_->prompt.find(context.recent, context.cursors[prompt])};
}

float Drafter::chance_of(int source, const NgramIndex::NgramMatch& guess, const DraftContext& context) const {
  // The estimate starts at 0, and each broader kind is the prior of the next, with a weight of one guess.
  float chance = 0;
  for (const std::uint64_t kind : kinds_of(source, guess, context)) {
    if (const auto found = scores_.find(kind); found != scores_.end())
      chance = (found->second.right + chance) / (found->second.all + 1);
  }
  return chance;
}

void Drafter::add(TokenId token) {
  const Guesses guesses = guesses_after(context_);
  for (int source = 0; source < kSources; ++source) {
    if (!guesses[source]) continue;
    const float is_right = guesses[source]->next == token ? 1 : 0;
    for (const std::uint64_t kind : kinds_of(source, *guesses[source], context_)) {
      Score& score = scores_[kind];
      score = {score.right * kFading + is_right, score.all * kFading + 1};
    }
  }
  context_.follow(token, guesses);
  answer_.add(token);
  waste_budget_ += kBudgetPerToken;
}

std::vector<DraftToken> Drafter::draft(int most, int batch_size) const {
  most = std::min(most, kLongestDraft);
  std::vector<DraftToken> drafts;
  DraftContext context = context_;
  for (float chance_of_all = 1; std::ssize(drafts) < most;) {
    const Guesses guesses = guesses_after(context);
    std::array<float, kSources> chances{};
    for (int source = 0; source < kSources; ++source) {
      if (guesses[source]) chances[source] = chance_of(source, *guesses[source], context);
    }
    const auto best = std::ranges::max_element(chances);
    chance_of_all *= *best;
    // The end of the budget is kept for sure guesses, since it refills slowly.
    const double budget = waste_budget_ - static_cast<double>(drafts.size());
    if (chance_of_all < least_chance(batch_size) || chance_of_all * chance_of_all * budget < 1) break;
    const TokenId token = guesses[best - chances.begin()]->next;
    drafts.push_back({token, guesses[prediction] && guesses[prediction]->next == token});
    context.follow(token, guesses);
  }
  return drafts;
}

void Drafter::record_acceptance(int drafted, int accepted) {
  waste_budget_ += kBudgetPerHit * accepted - (drafted - accepted);
}

}  // namespace fovea
