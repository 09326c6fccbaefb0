#include "documents/scan/projection.h"

namespace fovea::documents {

// The closed form for a unit square.
Projection::Projection(const Corners& corners) {
  const auto [d, c, b, a] = corners;  // clockwise from the top left
  const double bend_x = a.x - b.x + c.x - d.x, bend_y = a.y - b.y + c.y - d.y;
  const double determinant = (b.x - c.x) * (d.y - c.y) - (d.x - c.x) * (b.y - c.y);
  const double g = (bend_x * (d.y - c.y) - bend_y * (d.x - c.x)) / determinant;
  const double h = (bend_y * (b.x - c.x) - bend_x * (b.y - c.y)) / determinant;
  h_ = {b.x - a.x + g * b.x, d.x - a.x + h * d.x, a.x, b.y - a.y + g * b.y, d.y - a.y + h * d.y, a.y, g, h};
}

}  // namespace fovea::documents
