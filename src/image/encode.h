#pragma once

#include <string>

#include "fovea/types/pixels.h"

namespace fovea {

std::string encode_png(const RgbImage& image);
std::string encode_jpeg(const RgbImage& image);

}  // namespace fovea
