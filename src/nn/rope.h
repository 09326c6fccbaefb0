#pragma once

#include <climits>
#include <optional>
#include <span>
#include <vector>

#include "device/device.h"

namespace fovea {

/// Radians for each unit of a position's coordinates.
using Frequency = Position;

struct RopePosition {
  Position position;
  bool is_long = false;
};

/// Rotary position embedding (RoPE), with M-RoPE's three axes.
struct Rope {
  std::vector<Frequency> frequencies;  ///< for each pair of channels, table after table
  int tables = 1;                      ///< one for all heads, or one for each query head

  bool counts_from_t = false;  ///< a position's y and x are offsets from its t

  // LongRoPE: a sequence that is longer than the limit uses other frequencies, for all its tokens.
  std::vector<Frequency> long_frequencies;
  int longest_short_sequence = INT_MAX;
  float magnitude = 1;  ///< scales the rotated channels

  // Llama 4's query scale: the query at position t is multiplied by 1 + beta * ln(1 + floor(t / period)).
  float query_scale_beta = 0;
  int query_scale_period = 1;

  RopeTables tables_for(Device& device, std::span<const RopePosition> positions) const;

  /// Empty unless all heads rotate alike, each pair follows one axis, and the positions are whole numbers.
  std::optional<RopeAxes> axes_for(std::span<const RopePosition> positions) const;

  /// Positions if the device can work out the angles from them, and tables otherwise. With the query
  /// scales, unless all are 1.
  RopeTables rotation_for(Device& device, std::span<const RopePosition> positions) const;
};

/// 1 / (factors[i] * theta^(i / pairs)) along t, rounded as the references' float32 arithmetic rounds it.
/// No factors means 1.
std::vector<Frequency> geometric_frequencies(double theta, int pairs, std::span<const double> factors = {});

}  // namespace fovea
