#include "models/common/rope_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/files.h"
#include "models/common/settings.h"

namespace fovea {
namespace {

constexpr std::string_view kOriginalContext = "original_max_position_embeddings";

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
  const auto context = static_cast<float>(scaling.size(kOriginalContext, 8192));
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

/// With the keys that transformers would derive.
Config with_yarn_defaults(const Config& config, Config scaling, int context) {
  const int original = read_original_context(config, scaling, context);
  if (read_rope_type(scaling) == "yarn" && !scaling.has("factor")) {
    if (original == context) scaling.reject("factor", "is missing");
    scaling.set("factor", static_cast<double>(context) / original);
  }
  scaling.set(kOriginalContext, original);
  return scaling;
}

/// The checkpoint's `scaling`, with the caller's choices in place of its own. As in llama.cpp, a factor alone
/// keeps the checkpoint's type, or else is linear.
Config scaling_in_effect(const Config& config, const Config& stored, int context) {
  const std::string stored_type = read_rope_type(stored);
  if (!config.has(kChosenScaling))
    return stored_type == "yarn" ? with_yarn_defaults(config, stored, context) : stored;

  const bool is_plain = stored_type == "default" || stored_type == "mrope";
  if (!is_plain && stored_type != "linear" && stored_type != "yarn") {
    fail("the model has a RoPE scaling of its own, '{}', which cannot be replaced", printable(stored_type));
  }
  const Config chosen = config.section(kChosenScaling);
  const auto type = chosen.get<std::string>("rope_type", is_plain ? "linear" : stored_type);
  if (chosen.has(kOriginalContext) && type != "yarn")
    fail("an original context applies only to the RoPE scaling yarn, which the model does not have");
  if (is_plain && type != "default" && !chosen.has("factor"))
    fail("the RoPE scaling {} needs a scale, since the model has none of its own", type);

  Config scaling = with_yarn_defaults(config, stored, context);
  scaling.set("rope_type", type);
  if (chosen.has("factor")) scaling.set("factor", chosen.get<double>("factor"));
  if (chosen.has(kOriginalContext)) scaling.set(kOriginalContext, chosen.size(kOriginalContext));
  return scaling;
}

Rope read_long_rope(const Config& config, const Config& scaling, double theta, int pairs, int context) {
  const Config& home = scaling.has(kOriginalContext) ? scaling : config;
  const int limit = home.size(kOriginalContext);
  if (limit < 2 || limit > context)
    home.reject(kOriginalContext, "must be from 2 to max_position_embeddings");
  const double stretch =
      std::max<double>(1, read_positive(scaling, "factor", static_cast<double>(context) / limit));
  return {
      .frequencies = geometric_frequencies(theta, pairs, read_factors(scaling, "short_factor", pairs)),
      .long_frequencies = geometric_frequencies(theta, pairs, read_factors(scaling, "long_factor", pairs)),
      .longest_short_sequence = limit,
      .magnitude =
          read_positive(scaling, "attention_factor", std::sqrt(1 + std::log(stretch) / std::log(limit)))};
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
  const auto type = scaling.get<std::string>(type_key(scaling), "default");
  // Early Phi-3 models call LongRoPE by both of these names.
  return type == "su" || (type == "yarn" && scaling.has("long_factor")) ? "longrope" : type;
}

int read_original_context(const Config& config, const Config& scaling, int context) {
  return config.size(kOriginalContext, scaling.size(kOriginalContext, context));
}

std::optional<Yarn> read_yarn(const Config& config, const Config& scaling, int context) {
  const Config settings = scaling_in_effect(config, scaling, context);
  return read_rope_type(settings) == "yarn" ? std::optional(Yarn(settings)) : std::nullopt;
}

int read_scaled_context(const Config& config, const Config& scaling) {
  constexpr double kLongest = 1 << 24;  // positions are floats, which count exactly up to here
  const int stated = read_context(config);
  // The stated context may rest on a YaRN that the caller has replaced.
  const bool is_replaced = config.has(kChosenScaling) && read_rope_type(scaling) == "yarn";
  const int least = is_replaced ? read_original_context(config, scaling, stated) : stated;
  const std::optional<Yarn> yarn = read_yarn(config, scaling, stated);
  if (!yarn) return least;
  const double stretched = std::round(static_cast<double>(yarn->factor) * yarn->original_context);
  return static_cast<int>(std::clamp<double>(stretched, least, kLongest));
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

  const Config settings = scaling_in_effect(config, scaling, context);
  const std::string type = read_rope_type(settings);
  // Which axis a pair rotates with is for the family to say.
  if (type == "default" || type == "mrope") return {geometric_frequencies(theta, pairs)};
  if (type == "linear") return {linearly_scaled(geometric_frequencies(theta, pairs), settings)};
  if (type == "llama3") return {llama3_scaled(geometric_frequencies(theta, pairs), settings)};
  if (type == "longrope") return read_long_rope(config, settings, theta, pairs, context);
  if (type != "yarn") settings.reject(type_key(settings), fmt::format("'{}' is not supported", type));
  if (theta <= 1) home("rope_theta").reject("rope_theta", "must be above 1 with YaRN");
  return Yarn(settings).rope(theta, pairs);
}

}  // namespace fovea
