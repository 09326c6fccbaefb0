#include "models/common/yarn.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/common/settings.h"

namespace fovea {
namespace {

/// transformers takes a 0 for an absent key.
float read_unless_zero(const Config& scaling, std::string_view key, float fallback) {
  return scaling.get(key, 0.0) == 0 ? fallback : read_positive(scaling, key, fallback);
}

}  // namespace

Yarn::Yarn(const Config& scaling)
    : factor(read_positive(scaling, "factor", 1)),
      original_context(scaling.size("original_max_position_embeddings")),
      beta_fast(read_unless_zero(scaling, "beta_fast", 32)),
      beta_slow(read_unless_zero(scaling, "beta_slow", 1)),
      truncates(scaling.get("truncate", true)),
      magnitude(read_positive(scaling, "attention_factor",
                              yarn_magnitude(factor, read_unless_zero(scaling, "mscale", 0),
                                             read_unless_zero(scaling, "mscale_all_dim", 0)))) {
  if (factor < 1) scaling.reject("factor", "must be at least 1");
}

Rope Yarn::rope(double theta, int pairs) const {
  const auto pair_that_turns = [&](double turns) {
    return pairs * std::log(original_context / (turns * 2 * std::numbers::pi)) / std::log(theta);
  };
  double first = pair_that_turns(beta_fast);
  double last = pair_that_turns(beta_slow);
  first = std::max(truncates ? std::floor(first) : first, 0.0);
  // The references bound it by the channels, not by the pairs.
  last = std::min(truncates ? std::ceil(last) : last, 2.0 * pairs - 1);
  const auto ramp_width = static_cast<float>(first == last ? 0.001 : last - first);

  const std::vector<Frequency> slowed =
      geometric_frequencies(theta, pairs, std::vector<double>(pairs, factor));
  Rope result{.frequencies = geometric_frequencies(theta, pairs), .magnitude = magnitude};
  for (int i = 0; i < pairs; ++i) {
    const float kept =
        1 - std::clamp((static_cast<float>(i) - static_cast<float>(first)) / ramp_width, 0.0F, 1.0F);
    result.frequencies[i].t = slowed[i].t * (1 - kept) + result.frequencies[i].t * kept;
  }
  return result;
}

float yarn_magnitude(float factor, float mscale, float mscale_all_dim) {
  const auto grown = [&](double weight) { return 1 + 0.1 * weight * std::log(std::max<double>(factor, 1)); };
  return static_cast<float>(mscale != 0 && mscale_all_dim != 0 ? grown(mscale) / grown(mscale_all_dim)
                                                               : grown(1));
}

}  // namespace fovea
