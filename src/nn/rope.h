#pragma once

#include <climits>
#include <span>
#include <vector>

#include "device/device.h"

namespace fovea {

/// Radians for each unit of a position's coordinates.
using Frequency = Position;

struct RotaryRow {
  Position position;
  bool is_long = false;
};

/// Rotary position embedding: the angles by which each row's queries and keys turn.
struct Rotary {
  std::vector<Frequency> frequencies;  ///< for each pair of channels, table after table
  int tables = 1;                      ///< one for all heads, or one for each query head

  bool counts_from_t = false;  ///< a position's y and x are offsets from its t

  // LongRoPE: every row of a sequence that is longer than the limit turns by other frequencies.
  std::vector<Frequency> long_frequencies;
  int longest_short_sequence = INT_MAX;
  float magnitude = 1;  ///< of the turned channels

  Rotation rotation(Device& device, std::span<const RotaryRow> rows) const;
};

/// 1 / (factors[i] * theta^(i / pairs)) along t, rounded as the references' float32 arithmetic rounds it.
/// No factors means 1.
std::vector<Frequency> geometric_frequencies(double theta, int pairs, std::span<const double> factors = {});

}  // namespace fovea
