#pragma once

#include <algorithm>
#include <cmath>

#include "fovea/documents/page.h"

namespace fovea::documents {

inline float width_of(const Box& box) {
  return box.bottom_right.x - box.top_left.x;
}
inline float height_of(const Box& box) {
  return box.bottom_right.y - box.top_left.y;
}
inline float area_of(const Box& box) {
  return width_of(box) * height_of(box);
}
inline Point middle_of(const Box& box) {
  return {(box.top_left.x + box.bottom_right.x) / 2, (box.top_left.y + box.bottom_right.y) / 2};
}
inline bool holds(const Box& box, Point point) {
  return point.x >= box.top_left.x && point.x <= box.bottom_right.x && point.y >= box.top_left.y &&
         point.y <= box.bottom_right.y;
}
inline Box united(const Box& a, const Box& b) {
  return {{std::min(a.top_left.x, b.top_left.x), std::min(a.top_left.y, b.top_left.y)},
          {std::max(a.bottom_right.x, b.bottom_right.x), std::max(a.bottom_right.y, b.bottom_right.y)}};
}
/// Negative by the gap between them, if there is one.
inline float shared_width(const Box& a, const Box& b) {
  return std::min(a.bottom_right.x, b.bottom_right.x) - std::max(a.top_left.x, b.top_left.x);
}
inline float shared_height(const Box& a, const Box& b) {
  return std::min(a.bottom_right.y, b.bottom_right.y) - std::max(a.top_left.y, b.top_left.y);
}
inline bool overlap(const Box& a, const Box& b) {
  return shared_width(a, b) > 0 && shared_height(a, b) > 0;
}
/// Within the page.
inline Box grown(const Box& box, float x, float y) {
  return {{std::max(0.0F, box.top_left.x - x), std::max(0.0F, box.top_left.y - y)},
          {std::min(1.0F, box.bottom_right.x + x), std::min(1.0F, box.bottom_right.y + y)}};
}

inline Box in_fractions(const Rect& rect, Size page) {
  const auto width = static_cast<float>(page.width), height = static_cast<float>(page.height);
  return {{rect.x / width, rect.y / height},
          {(rect.x + rect.width) / width, (rect.y + rect.height) / height}};
}

inline Rect in_pixels(const Box& box, Size page) {
  const auto at = [](float fraction, int length) { return static_cast<int>(std::lround(fraction * length)); };
  const int x = at(box.top_left.x, page.width), y = at(box.top_left.y, page.height);
  return {x, y, at(box.bottom_right.x, page.width) - x, at(box.bottom_right.y, page.height) - y};
}

}  // namespace fovea::documents
