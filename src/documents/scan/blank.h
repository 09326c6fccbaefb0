#pragma once

#include <span>
#include <vector>

#include "documents/scan/bitmap.h"

namespace fovea::documents {

/// Whether a mask, whose components are `parts`, holds a letter or a word and not just dirt.
bool has_writing(const Bitmap& mask, std::span<const Rect> parts);

/// Whether many of `parts` lie in rows, like the fragments of text that is too faint or too small to show
/// letters.
bool has_traces_of_text(std::vector<Rect> parts, Size page);

/// Whether the middle of the page holds what a mask misses: a photo, a large shape, or one colour on another.
bool has_shapes(const RgbImage& page);

}  // namespace fovea::documents
