#pragma once

#include "fovea/documents/page.h"
#include "fovea/types/pixels.h"

namespace fovea::documents {

inline constexpr Box kWholePage{{0, 0}, {1, 1}};

/// The page without most of its empty margins. It is at least four fifths of each side, and no wider than 3:4
/// where it can be, since a wider page costs another column of tiles.
Box without_margins(const RgbImage& page);

/// Where a point of `frame` lies on the whole page.
inline Point on_page(Point point, const Box& frame) {
  return {frame.top_left.x + point.x * (frame.bottom_right.x - frame.top_left.x),
          frame.top_left.y + point.y * (frame.bottom_right.y - frame.top_left.y)};
}

}  // namespace fovea::documents
