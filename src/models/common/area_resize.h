#pragma once

#include "fovea/types/pixels.h"

namespace fovea {

/// The nearest grid of squares of `unit` pixels, scaled if its area is outside the limits: the references'
/// smart_resize, in doubles. Scaling down rounds down, and scaling up rounds up.
Size grid_for_area(Size image, int unit, double fewest_pixels, double most_pixels);

/// Scaled to at most this area, except that each side keeps one square.
Size grid_scaled_to(Size image, int unit, double pixels);

/// Scaled to at least this area.
Size grid_scaled_up_to(Size image, int unit, double pixels);

}  // namespace fovea
