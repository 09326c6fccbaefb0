#pragma once

#include <span>
#include <vector>

#include "device/device.h"

namespace fovea {

/// Rotary position embedding: the angles by which each row's queries and keys turn.
struct Rotary {
  std::vector<float> frequencies;  ///< radians for each step of t, one for each pair of channels

  /// theta^(-i / pairs), rounded as the references' float32 arithmetic rounds it.
  static std::vector<float> geometric_frequencies(double theta, int pairs);

  Rotation rotation(Device& device, std::span<const Position> positions) const;
};

}  // namespace fovea
