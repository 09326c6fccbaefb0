#pragma once

#include <string_view>

#include "fovea/types/pixels.h"

// libvips reads BMP only through ImageMagick, which is never run on a user's file.

namespace fovea {

Size probe_bmp(std::string_view bytes);
RgbImage decode_bmp(std::string_view bytes);

}  // namespace fovea
