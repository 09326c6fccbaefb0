#pragma once

#include <string_view>

#include "image/format.h"

namespace fovea {

/// Fails on the files that libvips would misread without a word: a cut-off TIFF, of which it counts fewer
/// pages; a YCbCr TIFF, which it takes for RGB; and a cut-off GIF, of which it shows part of a frame.
void precheck(std::string_view bytes, ImageFormat format);

}  // namespace fovea
