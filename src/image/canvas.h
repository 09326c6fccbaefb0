#pragma once

#include <cstdint>

#include "fovea/types/pixels.h"

namespace fovea {

RgbImage white_image(Size size);
RgbImage crop(const RgbImage& image, Rect area);

/// Copies `image` onto `canvas` with its top left corner at (x, y). It must fit.
void paste(RgbImage& canvas, const RgbImage& image, int x, int y);

/// Enlarges by repeating rows and columns, which keeps a fax black and white.
RgbImage stretch_by_repeating(RgbImage image, Size size);

/// What has to be done to stored pixels to show them upright. Numbered as in EXIF.
enum class Orientation : std::uint8_t {
  upright = 1,
  mirror,
  half_turn,
  flip,
  transpose,
  turn_right,
  transverse,
  turn_left,
};

Size upright_size(Size stored, Orientation orientation);
RgbImage reorient(RgbImage image, Orientation orientation);

}  // namespace fovea
