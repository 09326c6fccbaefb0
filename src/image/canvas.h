#pragma once

#include "fovea/types/pixels.h"

namespace fovea {

RgbImage white_image(Size size);
RgbImage crop(const RgbImage& image, Rect area);

/// Copies `image` onto `canvas` with its top left corner at (x, y). It must fit.
void paste(RgbImage& canvas, const RgbImage& image, int x, int y);

}  // namespace fovea
