#pragma once

// Top-k, top-p, min-p and temperature. `uniform`, in [0, 1), is the random number.

#include <algorithm>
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

/// std::find_if for a test that few logits pass. It skips runs of a fixed length, which the compiler
/// vectorises.
template <typename Iterator, typename Test>
Iterator find_rare(Iterator from, Iterator end, Test passes) {
  constexpr int kRun = 32;
  for (; end - from >= kRun; from += kRun) {
    int passed = 0;
#pragma GCC unroll 8
    for (int i = 0; i < kRun; ++i) passed += passes(from[i]);
    if (passed > 0) break;
  }
  return std::find_if(from, end, passes);
}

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
