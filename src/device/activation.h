#pragma once

#include <cstdint>
#include <limits>

namespace fovea {

/// The range to which a layer clamps its input or its output. The default clamps nothing.
struct Bounds {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  bool operator==(const Bounds&) const = default;
  explicit operator bool() const { return *this != Bounds{}; }
};

enum class Activation : std::uint8_t { none, silu, gelu_tanh, gelu_erf, quick_gelu, squared_relu, sigmoid };

}  // namespace fovea
