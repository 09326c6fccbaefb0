#pragma once

#include <string_view>
#include <vector>

#include "fovea/types/pixels.h"

namespace fovea::documents {

/// For each of a TIFF's first `pages`, an upright pixel's height over its width: about 2 for a standard fax.
/// It is 1 where the file does not say.
std::vector<double> tiff_pixel_shapes(std::string_view file, int pages);

/// Repeats rows or columns until pixels of that shape are square.
RgbImage with_square_pixels(RgbImage image, double shape);

}  // namespace fovea::documents
