#pragma once

// Chooses the scales and codes of a block of 256 values, for the least squared error.

#include <cmath>

#include "quant/blocks.h"

namespace fovea {

/// Zero for a scale so small that its inverse could overflow.
inline float inverse_or_zero(float scale) {
  return std::abs(scale) < 0x1p-126F ? 0 : 1 / scale;
}

/// Q4_K and Q5_K: codes from 0 to `top_code`, with a 6-bit scale and minimum for each 32 values.
BlockCodes fit_with_mins(const float* values, int top_code);

/// Q6_K: levels from -32 to 31, with a signed 8-bit scale for each 16 values.
BlockCodes fit_around_zero(const float* values);

}  // namespace fovea
