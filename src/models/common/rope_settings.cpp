#include "models/common/rope_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/common/settings.h"

namespace fovea {
namespace {

std::vector<double> read_factors(const Config& scaling, std::string_view key, int pairs) {
  auto factors = scaling.get<std::vector<double>>(key);
  if (std::ssize(factors) != pairs) {
    scaling.reject(
        key, fmt::format("must hold {} numbers, one for each RoPE pair, not {}", pairs, factors.size()));
  }
  if (std::ranges::min(factors) <= 0) scaling.reject(key, "must hold numbers above 0");
  return factors;
}

/// Slow pairs rotate `factor` times slower, fast ones as before, and those between are blended.
std::vector<Frequency> llama3_scaled(std::vector<Frequency> frequencies, const Config& scaling) {
  const float factor = read_positive(scaling, "factor", 8);
  const float low = read_positive(scaling, "low_freq_factor", 1);
  const float high = read_positive(scaling, "high_freq_factor", 4);
  if (high < low) scaling.reject("high_freq_factor", "must be at least low_freq_factor");
  const auto context = static_cast<float>(scaling.size("original_max_position_embeddings", 8192));
  for (Frequency& frequency : frequencies) {
    const float turns = context / (2 * std::numbers::pi_v<float> / frequency.t);
    if (turns >= high) continue;
    const float kept = turns > low ? (turns - low) / (high - low) : 0;
    frequency.t = (1 - kept) * frequency.t / factor + kept * frequency.t;
  }
  return frequencies;
}

std::vector<Frequency> linearly_scaled(std::vector<Frequency> frequencies, const Config& scaling) {
  for (Frequency& frequency : frequencies) frequency.t /= read_positive(scaling, "factor", 1);
  return frequencies;
}

std::string_view type_key(const Config& scaling) {
  return scaling.has("rope_type") ? "rope_type" : "type";
}

}  // namespace

Config rope_scaling(const Config& config, std::string_view section) {
  const Config parameters = config.section("rope_parameters");
  if (parameters.has_section(section)) return parameters.section(section);
  return config.has("rope_scaling") ? config.section("rope_scaling") : parameters;
}

double read_rope_theta(const Config& config, const Config& scaling) {
  return read_positive(scaling.has("rope_theta") ? scaling : config, "rope_theta", 10000);
}

std::string read_rope_type(const Config& scaling) {
  return scaling.get<std::string>(type_key(scaling), "default");
}

Rope read_rope(const Config& config, const Config& scaling, int head_size, int context) {
  const auto home = [&](std::string_view key) -> const Config& {
    return scaling.has(key) ? scaling : config;
  };
  const double theta = read_rope_theta(config, scaling);
  const double share = home("partial_rotary_factor").get("partial_rotary_factor", 1.0);
  const int channels = share > 0 && share <= 1 ? static_cast<int>(head_size * share) : 0;
  if (channels == 0 || channels % 2 != 0) {
    config.reject("partial_rotary_factor",
                  fmt::format("must leave an even part of a head of {} to rotate", head_size));
  }
  const int pairs = channels / 2;

  const std::string type = read_rope_type(scaling);
  // Which axis a pair rotates with is for the family to say.
  if (type == "default" || type == "mrope") return {geometric_frequencies(theta, pairs)};
  if (type == "linear") return {linearly_scaled(geometric_frequencies(theta, pairs), scaling)};
  if (type == "llama3") return {llama3_scaled(geometric_frequencies(theta, pairs), scaling)};
  if (type != "longrope" && type != "su")
    scaling.reject(type_key(scaling), fmt::format("'{}' is not supported", type));

  constexpr std::string_view kLimit = "original_max_position_embeddings";
  const int limit = home(kLimit).size(kLimit);
  if (limit < 2 || limit > context) home(kLimit).reject(kLimit, "must be from 2 to max_position_embeddings");
  const double stretch =
      std::max<double>(1, read_positive(scaling, "factor", static_cast<double>(context) / limit));
  return {
      .frequencies = geometric_frequencies(theta, pairs, read_factors(scaling, "short_factor", pairs)),
      .long_frequencies = geometric_frequencies(theta, pairs, read_factors(scaling, "long_factor", pairs)),
      .longest_short_sequence = limit,
      .magnitude =
          read_positive(scaling, "attention_factor", std::sqrt(1 + std::log(stretch) / std::log(limit)))};
}

}  // namespace fovea
