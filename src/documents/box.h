#pragma once

#include <algorithm>
#include <array>

namespace fovea::documents {

/// In fractions of the upright page, from its top left corner.
struct Point {
  float x = 0;
  float y = 0;

  bool operator==(const Point&) const = default;
};

struct Box {
  Point least;  ///< left and top
  Point most;

  bool operator==(const Box&) const = default;
};

/// From the bottom left, anticlockwise.
using Corners = std::array<Point, 4>;

inline Box bounds(const Corners& corners) {
  const auto [left, right] = std::minmax({corners[0].x, corners[1].x, corners[2].x, corners[3].x});
  const auto [top, bottom] = std::minmax({corners[0].y, corners[1].y, corners[2].y, corners[3].y});
  return {{left, top}, {right, bottom}};
}

}  // namespace fovea::documents
