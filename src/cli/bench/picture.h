#pragma once

#include <random>

#include "fovea/types/pixels.h"

namespace fovea::cli {

/// Gradients under a chequered pattern. What a picture shows does not change the work.
RgbImage generated_picture(Size size);

/// By nearest neighbour.
RgbImage resized(const RgbImage& picture, Size size);

/// Adds faint noise to every pixel, so that no cache has seen the picture or any tile of it.
RgbImage unseen_copy(RgbImage picture, std::mt19937& random);

}  // namespace fovea::cli
