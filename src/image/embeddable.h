#pragma once

#include <optional>
#include <string>

#include "fovea/types/pixels.h"
#include "image/canvas.h"

namespace fovea {

/// A picture in a coding that a PDF can hold.
struct EmbeddableImage {
  std::string bytes;  ///< a JPEG file, or else filtered and deflated rows as in a PNG
  bool is_jpeg = false;
  Size size;        ///< as stored
  int colours = 3;  ///< 1 for grey, 3 for RGB, 4 for CMYK
  int bits = 8;
  Orientation orientation = Orientation::upright;
  std::string icc_profile;  ///< may be empty
};

/// The file as it is. Nothing if it is of a kind that PDF viewers do not all decode.
std::optional<EmbeddableImage> embeddable_jpeg(std::string file);

/// Lossless. It is grey, or has one bit for a pixel, if that is all that the pixels need.
EmbeddableImage embeddable_pixels(RgbImage image);

}  // namespace fovea
