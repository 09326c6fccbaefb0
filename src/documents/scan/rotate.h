#pragma once

#include "fovea/types/pixels.h"

namespace fovea::documents {

/// Clockwise, by a multiple of 90 degrees.
RgbImage turned(RgbImage page, int turn);

/// Clockwise about its middle, on a canvas of the paper's colour.
RgbImage rotated(const RgbImage& page, float degrees, Size canvas);

}  // namespace fovea::documents
