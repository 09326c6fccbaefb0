#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "engine/sampling/draw.h"
#include "fovea/types/generation.h"

namespace fovea {

/// Fails on a setting outside its range.
void check_sampling(const Sampling& settings);

/// Throws EngineFailure unless all of the model's output is finite.
void require_finite(std::span<const float> output);

class Sampler {
 public:
  explicit Sampler(const Sampling& settings);

  /// `history` is the prompt and the answer so far, of which `dropped` tokens have left by context shift.
  /// The random draw depends only on the seed and their number.
  TokenId choose(std::span<const float> logits, std::span<const TokenId> history,
                 std::size_t dropped = 0) const;

  /// As `choose`, but as if there were no other tokens. `tokens` ascend, and there is at least one.
  TokenId choose_among(std::span<const TokenId> tokens, std::span<const float> logits,
                       std::span<const TokenId> history, std::size_t dropped) const;

  /// The same among the tokens that fit, of which only likely ones are asked. Nothing if those do not settle
  /// it.
  std::optional<TokenId> choose_if(const std::function<bool(TokenId)>& fits, std::span<const float> logits,
                                   std::span<const TokenId> history, std::size_t dropped) const;

  /// How many of the likeliest tokens nearly always settle `choose`, or 0 if it needs all logits. It is one
  /// of a few numbers, since each makes another graph on a GPU.
  int candidates_needed() const;

  /// What `choose` would give among the first `sampled` tokens, from only the likeliest of the vocabulary, by
  /// ascending id. Nothing if another token could change it.
  std::optional<TokenId> choose_from(std::span<const TokenCandidate> candidates, int sampled,
                                     std::span<const TokenId> history, std::size_t dropped) const;

 private:
  int top_k() const { return settings_.temperature == 0 ? 1 : settings_.top_k; }

  Sampling settings_;
  std::uint64_t seed_;
};

/// The token with its log-probability, and the `alternatives` likeliest tokens.
GeneratedToken with_logprobs(TokenId token, std::span<const float> logits, int alternatives);

}  // namespace fovea
