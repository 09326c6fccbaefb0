#include "models/common/rope_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/common/settings.h"

namespace fovea {
namespace {

std::vector<double> read_factors(const Config& scaling, std::string_view key, int pairs) {
  auto factors = scaling.get<std::vector<double>>(key);
  if (std::ssize(factors) != pairs) {
    scaling.reject(
        key, fmt::format("must hold {} numbers, one for each rotary pair, not {}", pairs, factors.size()));
  }
  if (std::ranges::min(factors) <= 0) scaling.reject(key, "must hold numbers above 0");
  return factors;
}

}  // namespace

Rotary read_rotary(const Config& config, int head_size, int context) {
  const Config scaling = config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  const auto home = [&](std::string_view key) -> const Config& {
    return scaling.has(key) ? scaling : config;
  };
  const double theta = read_positive(home("rope_theta"), "rope_theta", 10000);
  const double share = home("partial_rotary_factor").get("partial_rotary_factor", 1.0);
  const int channels = share > 0 && share <= 1 ? static_cast<int>(head_size * share) : 0;
  if (channels == 0 || channels % 2 != 0) {
    config.reject("partial_rotary_factor",
                  fmt::format("must leave an even part of a head of {} to turn", head_size));
  }
  const int pairs = channels / 2;

  const std::string_view type_key = scaling.has("rope_type") ? "rope_type" : "type";
  const auto type = scaling.get<std::string>(type_key, "default");
  if (type == "default") return {geometric_frequencies(theta, pairs)};
  if (type != "longrope" && type != "su")
    scaling.reject(type_key, fmt::format("'{}' is not supported", type));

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
