#pragma once

#include <stop_token>
#include <string_view>

#include "fovea/types/pixels.h"
#include "image/format.h"

// Every format but BMP.

namespace fovea {

ImageInfo probe_with_vips(std::string_view bytes, ImageFormat format);
RgbImage decode_with_vips(std::string_view bytes, ImageFormat format, int page, const std::stop_token& stop);

}  // namespace fovea
