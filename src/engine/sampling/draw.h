#pragma once

// Top-k, top-p, min-p and temperature. `uniform`, in [0, 1), is the random number.

#include <functional>
#include <optional>
#include <span>

#include <vector>
#include "fovea/types/generation.h"

namespace fovea {

struct TokenCandidate {
  TokenId id;
  float logit;
};

/// If empty, every token fits.
using TokenTest = std::function<bool(TokenId)>;

/// The `count` likeliest tokens that fit, likeliest first; of equal ones, the lower id. Only a token that
/// would be among those found so far is asked whether it fits.
std::vector<TokenCandidate> likeliest(std::span<const float> logits, std::size_t count,
                                      const TokenTest& fits = {});

TokenId draw(std::span<const float> logits, const Sampling& settings, double uniform);

/// What `draw` would give from the tokens that fit. Nothing if none does, or if without top-k the result
/// depends on the unlikely ones.
std::optional<TokenId> draw_from_likeliest(std::span<const float> logits, const Sampling& settings,
                                           double uniform, const TokenTest& fits);

}  // namespace fovea
