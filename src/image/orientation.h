#pragma once

#include <optional>
#include <string_view>

#include "image/canvas.h"

namespace fovea {

/// What the Orientation tag of EXIF or TIFF says, or else XMP's copy of it, as in Pillow.
Orientation stated_orientation(std::optional<int> tag, std::string_view xmp);

/// The Orientation tag in a block of EXIF data.
std::optional<int> exif_orientation(std::string_view exif);

}  // namespace fovea
