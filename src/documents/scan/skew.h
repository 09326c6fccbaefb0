#pragma once

#include <span>

#include "documents/scan/bitmap.h"

namespace fovea::documents {

struct Slope {
  float skew =
      0;  ///< degrees clockwise that make the lines level or upright; 0 if they nearly are, or if unsure
  bool has_sideways_rows = false;  ///< ink and paper clearly alternate from left to right
};

Slope find_slope(const Bitmap& mask);

/// Rotated about its middle, on a canvas of the same shape that is just large enough for the ink among
/// `parts`.
Bitmap straightened_mask(const Bitmap& mask, std::span<const Rect> parts, float skew);

}  // namespace fovea::documents
