#pragma once

#include <memory>
#include <string_view>

#include "image/decoder.h"

namespace fovea {

/// libvips reads BMP only through ImageMagick, which is never run on a user's file.
std::unique_ptr<Decoder> open_bmp(std::string_view bytes);

}  // namespace fovea
