#pragma once

#include "fovea/types/pixels.h"

namespace fovea {

/// The nearest grid of squares of `unit` pixels, scaled if its area is outside the limits: the references'
/// smart_resize, in doubles. Scaling down rounds down, and scaling up rounds up. The limits are for this many
/// `frames` together.
Size grid_for_area(Size image, int unit, double fewest_pixels, double most_pixels, int frames = 1);

/// Scaled to at most this area, except that each side keeps one square.
Size grid_scaled_to(Size image, int unit, double pixels, int frames = 1);

/// Scaled to at least this area.
Size grid_scaled_up_to(Size image, int unit, double pixels, int frames = 1);

/// Shortens the longer side until the grid has at most this many squares, which must be 1 or more.
Size grid_trimmed_to(Size grid, int squares);

}  // namespace fovea
