#pragma once

#include <array>

#include "fovea/documents/page.h"

namespace fovea::documents {

/// From the bottom left, anticlockwise.
inline Corners corners_of(const Box& box) {
  const auto [least, most] = box;
  return {{{least.x, most.y}, most, {most.x, least.y}, least}};
}

/// A homography from the fractions of one picture to those of another that it was made from.
class Projection {
 public:
  /// Leaves every point where it is.
  Projection() = default;
  /// Takes the corners of the whole picture to these, which must make a convex shape.
  explicit Projection(const Corners& corners);

  Point operator()(Point point) const {
    const double w = h_[6] * point.x + h_[7] * point.y + 1;
    return {static_cast<float>((h_[0] * point.x + h_[1] * point.y + h_[2]) / w),
            static_cast<float>((h_[3] * point.x + h_[4] * point.y + h_[5]) / w)};
  }

  Corners operator()(Corners corners) const {
    for (Point& corner : corners) corner = (*this)(corner);
    return corners;
  }

 private:
  std::array<double, 8> h_ = {1, 0, 0, 0, 1, 0, 0, 0};
};

}  // namespace fovea::documents
