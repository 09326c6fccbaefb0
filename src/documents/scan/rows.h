#pragma once

#include <vector>

#include "fovea/types/pixels.h"

namespace fovea::documents {

inline int right_of(const Rect& rect) {
  return rect.x + rect.width;
}
inline int bottom_of(const Rect& rect) {
  return rect.y + rect.height;
}
int longer_side(const Rect& rect);
int shorter_side(const Rect& rect);

/// Where `rects` lie once their page is turned clockwise by a multiple of 90 degrees.
std::vector<Rect> turned(std::vector<Rect> rects, Size page, int turn);

/// Rectangles that follow each other from left to right, such as a word's letters or a line's words.
struct RectRow {
  Rect bounds;
  std::vector<Rect> parts;
};

/// How wide a gap within a row may be.
struct RowGap {
  int pixels = 0;
  float heights = 0;  ///< of the taller neighbour, on top of `pixels`
};

/// Puts each of `rects` into one row.
std::vector<RectRow> find_rows(std::vector<Rect> rects, RowGap gap);

}  // namespace fovea::documents
