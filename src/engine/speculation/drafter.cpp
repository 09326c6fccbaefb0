#include "engine/speculation/drafter.h"

#include <algorithm>

namespace fovea {
namespace {

constexpr int kLongestDraft = 15;
constexpr float kFading = 0.9F;

// Whatever the scores promise, drafts that never match waste two rows and then one in fifty.
constexpr double kSpareRowsForAToken = 0.02;
constexpr double kSpareRowsForAHit = 2;

/// A lone answer's pass waits for the weights, so a further row costs little and a hit saves the whole pass.
/// In a full pass every row costs, and a hit saves only the reading of its answer's keys and values.
float least_chance(int streams) {
  return std::min(0.55F, 0.15F + 0.05F * static_cast<float>(streams));
}

}  // namespace

void Drafter::Trail::follow(TokenId token, const Guesses& guesses) {
  for (int source = 0; source < kSources; ++source) {
    if (guesses[source] && guesses[source]->next == token) cursors[source] = guesses[source]->place + 1;
  }
  std::shift_left(recent.begin(), recent.end(), 1);
  recent.back() = token;
}

std::array<std::uint64_t, 4> Drafter::kinds_of(int source, const LookupText::Match& guess,
                                               const Trail& trail) {
  const auto kind = [&](std::uint64_t feature, int grade, std::uint64_t token) {
    return token << 12 | feature << 8 | grade << 4 | source;
  };
  const int grade = (guess.length + 1) / 2;  // no match, a short one or a long one
  // Tokens tell apart what lengths cannot: in <loc_60>, the markup repeats and the number does not.
  return {kind(0, guess.length > 0, 0), kind(1, guess.length, 0), kind(2, grade, trail.recent.back()),
          kind(3, grade, guess.next)};
}

Drafter::Guesses Drafter::guesses_after(const Trail& trail) const {
  return {sources_->prediction.find(trail.recent, trail.cursors[prediction]),
          answer_.find(trail.recent, trail.cursors[answer]),
          sources_->prompt.find(trail.recent, trail.cursors[prompt])};
}

float Drafter::chance_of(int source, const LookupText::Match& guess, const Trail& trail) const {
  // Trust starts at nothing, and a broader kind counts as one guess of the next.
  float chance = 0;
  for (const std::uint64_t kind : kinds_of(source, guess, trail)) {
    if (const auto found = scores_.find(kind); found != scores_.end())
      chance = (found->second.right + chance) / (found->second.all + 1);
  }
  return chance;
}

void Drafter::add(TokenId token) {
  const Guesses guesses = guesses_after(trail_);
  for (int source = 0; source < kSources; ++source) {
    if (!guesses[source]) continue;
    const float is_right = guesses[source]->next == token ? 1 : 0;
    for (const std::uint64_t kind : kinds_of(source, *guesses[source], trail_)) {
      Score& score = scores_[kind];
      score = {score.right * kFading + is_right, score.all * kFading + 1};
    }
  }
  trail_.follow(token, guesses);
  answer_.add(token);
  spare_rows_ += kSpareRowsForAToken;
}

std::vector<Draft> Drafter::draft(int most, int streams) const {
  most = std::min(most, kLongestDraft);
  std::vector<Draft> drafts;
  Trail trail = trail_;
  for (float chance_of_all = 1; std::ssize(drafts) < most;) {
    const Guesses guesses = guesses_after(trail);
    std::array<float, kSources> chances{};
    for (int source = 0; source < kSources; ++source) {
      if (guesses[source]) chances[source] = chance_of(source, *guesses[source], trail);
    }
    const auto best = std::ranges::max_element(chances);
    chance_of_all *= *best;
    // The last spare rows are kept for sure guesses, since they take long to earn back.
    const double spare_rows = spare_rows_ - static_cast<double>(drafts.size());
    if (chance_of_all < least_chance(streams) || chance_of_all * chance_of_all * spare_rows < 1) break;
    const TokenId token = guesses[best - chances.begin()]->next;
    drafts.push_back({token, guesses[prediction] && guesses[prediction]->next == token});
    trail.follow(token, guesses);
  }
  return drafts;
}

void Drafter::record_acceptance(int drafted, int accepted) {
  spare_rows_ += kSpareRowsForAHit * accepted - (drafted - accepted);
}

}  // namespace fovea
