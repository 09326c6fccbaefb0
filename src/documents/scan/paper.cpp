#include "documents/scan/paper.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "documents/scan/boxes.h"
#include "documents/scan/steps.h"
#include "image/resample.h"

namespace fovea::documents {
namespace {

constexpr int kPaperGrid = 256;

using Polygon = std::vector<Point>;

/// Negative if `a`, `b` and `c` go anticlockwise on the page.
float cross(Point a, Point b, Point c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

float polygon_area(const Polygon& polygon) {
  float twice = 0;
  for (std::size_t i = 2; i < polygon.size(); ++i) twice -= cross(polygon[0], polygon[i - 1], polygon[i]);
  return twice / 2;
}

bool is_within(const Corners& shape, Point point) {
  for (std::size_t i = 0; i < 4; ++i) {
    if (cross(shape[i], shape[(i + 1) % 4], point) > 0) return false;
  }
  return true;
}

/// Set where the photo is whiter than Otsu's threshold. The darkest channel tells paper from light wood.
Bitmap white_parts(const RgbImage& photo) {
  const RgbImage small = resize(photo, {kPaperGrid, kPaperGrid}, Filter::bilinear);
  const Bitmap levels(small.size, 8);
  for (int i = 0; i < kPaperGrid * kPaperGrid; ++i) {
    const std::uint8_t* pixel = &small.pixels[3 * static_cast<std::size_t>(i)];
    SET_DATA_BYTE(levels.row(i / kPaperGrid), i % kPaperGrid, std::min({pixel[0], pixel[1], pixel[2]}));
  }
  // The closing wipes out the text, and the opening thin bridges to other bright things.
  PIX* dark = nullptr;
  pixOtsuAdaptiveThreshold(Bitmap(pixCloseGray(levels, 5, 5)), kPaperGrid, kPaperGrid, 0, 0, 0, nullptr,
                           &dark);
  return Bitmap(pixOpenBrick(nullptr, Bitmap(pixInvert(dark, dark)), 5, 5));
}

/// The outer corners of each row of a shape's cells, and the area between them.
struct Silhouette {
  Polygon points;
  float area = 0;
};

Silhouette largest_shape(const Bitmap& mask) {
  if (mask.components().empty()) return {};
  BOX* box = nullptr;
  const Bitmap shape(pixSelectComponentBySize(mask, 0, L_SELECT_BY_AREA, 8, &box));
  const Rect place{box->x, box->y};
  boxDestroy(&box);
  Silhouette found;
  const auto [width, height] = shape.size();
  for (int y = 0; y < height; ++y) {
    int left = 0, right = width;
    while (left < right && !GET_DATA_BIT(shape.row(y), left)) ++left;
    while (left < right && !GET_DATA_BIT(shape.row(y), right - 1)) --right;
    const Box row = in_fractions({place.x + left, place.y + y, right - left, 1}, mask.size());
    for (const Point corner : corners_of(row)) found.points.push_back(corner);
    found.area += area_of(row);
  }
  return found;
}

/// Andrew's monotone chain; anticlockwise.
Polygon convex_hull(Polygon points) {
  std::ranges::sort(points, {}, [](Point point) { return std::pair(point.x, point.y); });
  Polygon hull;
  for (int half = 0; half < 2 && !points.empty(); ++half, std::ranges::reverse(points)) {
    const std::size_t start = hull.size();
    for (const Point point : points) {
      while (hull.size() >= start + 2 && cross(hull.rbegin()[1], hull.back(), point) >= 0) hull.pop_back();
      hull.push_back(point);
    }
    hull.pop_back();
  }
  return hull;
}

/// Removes the side whose neighbours, once they are extended to meet, add the least area.
bool remove_a_side(Polygon& hull) {
  const std::size_t count = hull.size();
  float least = std::numeric_limits<float>::infinity();
  std::size_t side = count;
  Point meeting;
  for (std::size_t i = 0; i < count; ++i) {
    const Point a = hull[(i + count - 1) % count], b = hull[i], c = hull[(i + 1) % count],
                d = hull[(i + 2) % count];
    const float from_a = cross(c, d, a), from_b = cross(c, d, b);
    if (from_a >= from_b) continue;  // they never meet
    const float reach = from_a / (from_a - from_b);
    const Point corner{a.x + reach * (b.x - a.x), a.y + reach * (b.y - a.y)};
    if (const float added = std::abs(cross(b, corner, c)); added < least)
      std::tie(least, side, meeting) = std::tuple(added, i, corner);
  }
  if (side == count) return false;
  hull[side] = meeting;
  hull.erase(hull.begin() + static_cast<std::ptrdiff_t>((side + 1) % count));
  return true;
}

struct Sides {
  int on_border = 0;
  int square = 0;  ///< level or upright
};

Sides sides_of(const Corners& shape) {
  constexpr float kNear = 1.5F / kPaperGrid;
  Sides sides;
  for (std::size_t i = 0; i < 4; ++i) {
    const Point a = shape[i], b = shape[(i + 1) % 4];
    const Box side = united({a, a}, {b, b});
    const auto [least, most] = side;
    sides.on_border += std::min({most.x, most.y, 1 - least.x, 1 - least.y}) < kNear ? 1 : 0;
    sides.square += std::min(width_of(side), height_of(side)) < kNear ? 1 : 0;
  }
  return sides;
}

}  // namespace

std::optional<Paper> find_paper(const RgbImage& photo) {
  constexpr float kSmallest = 0.08F, kLargest = 0.85F, kLeastFill = 0.88F;
  if (std::min(photo.size.width, photo.size.height) < kPaperGrid) return std::nullopt;
  const Silhouette shape = largest_shape(white_parts(photo));
  if (shape.area < kSmallest || shape.area > kLargest) return std::nullopt;
  Polygon hull = convex_hull(shape.points);
  while (hull.size() > 4 && remove_a_side(hull)) continue;
  if (hull.size() != 4 || shape.area < kLeastFill * polygon_area(hull)) return std::nullopt;

  Paper paper;
  const auto bottom_left = std::ranges::min_element(hull, {}, [](Point point) { return point.x - point.y; });
  std::ranges::rotate_copy(hull, bottom_left, paper.outline.begin());
  // A page with a dark band across it is the paper as a whole.
  const Sides sides = sides_of(paper.outline);
  if (sides.on_border > 2 || (sides.on_border > 0 && sides.square == 4)) return std::nullopt;
  Box bounds{hull[0], hull[0]};
  for (const Point corner : hull) bounds = united(bounds, {corner, corner});
  paper.frame = sides.on_border > 0 ? corners_of(grown(bounds, 0, 0)) : paper.outline;
  return paper;
}

RgbImage flattened(const RgbImage& photo, const Paper& paper) {
  const auto length = [&](int from, int to) {
    const Point a = paper.frame[from], b = paper.frame[to];
    return static_cast<int>(
        std::lround(std::hypot((a.x - b.x) * photo.size.width, (a.y - b.y) * photo.size.height)));
  };
  const Size size{std::max(length(0, 1), length(2, 3)), std::max(length(1, 2), length(3, 0))};
  return projected(photo, Projection(paper.frame), size,
                   [&](Point point) { return is_within(paper.outline, point); });
}

RgbImage surroundings(const RgbImage& photo, const Paper& paper) {
  return projected(photo, {}, photo.size, [&](Point point) { return !is_within(paper.outline, point); });
}

}  // namespace fovea::documents
