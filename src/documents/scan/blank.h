#pragma once

#include <span>

#include "documents/scan/bitmap.h"

namespace fovea::documents {

/// Whether a mask, whose components are `parts`, holds a letter or a word and not just dirt.
bool has_writing(const Bitmap& mask, std::span<const Rect> parts);

/// Whether the middle of the page holds what a mask misses: a photo, a large shape, or one colour on another.
bool has_shapes(const RgbImage& page);

}  // namespace fovea::documents
