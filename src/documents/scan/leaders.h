#pragma once

#include "fovea/types/pixels.h"

namespace fovea::documents {

/// Paints over the dot leaders of an upright table of contents, and returns how many it found. A page with
/// only a few rows of dots is left as it is.
int erase_leaders(RgbImage& page);

}  // namespace fovea::documents
