#pragma once

#include <memory>
#include <string_view>

#include "image/decoder.h"
#include "image/format.h"

namespace fovea {

/// HEIC and AVIF. Uses libheif directly, since libvips drops the nclx box that marks wide-gamut and HDR
/// photos.
std::unique_ptr<Decoder> open_heif(std::string_view bytes, ImageFormat format);

}  // namespace fovea
