#pragma once

#include "documents/scan/bitmap.h"

namespace fovea::documents {

/// The page's brightness, with about as many pixels as A4 at 175 dpi, but enlarged twice at most. Every
/// length in pixels in this folder is at that scale, where a small letter is about 10 high.
Bitmap working_grey(const RgbImage& page);

/// Whether the page's details are lighter than their surroundings, as with white text on a dark slide.
bool has_light_ink(const Bitmap& grey);

/// Set where the page is darker than the paper around it. Shade and wide dark areas count as paper.
Bitmap ink_mask(const Bitmap& grey);

/// The long level lines of a mask, or its upright ones.
Bitmap rules_in(const Bitmap& mask, bool are_level);

/// The mask without long upright and level lines.
Bitmap without_rules(const Bitmap& mask);

}  // namespace fovea::documents
