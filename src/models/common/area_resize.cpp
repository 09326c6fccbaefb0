#include "models/common/area_resize.h"

#include <algorithm>
#include <cmath>

namespace fovea {
namespace {

Size whole(double across, double down) {
  return {static_cast<int>(across), static_cast<int>(down)};
}

}  // namespace

Size grid_for_area(Size image, int unit, double fewest_pixels, double most_pixels) {
  const double width = image.width;
  const double height = image.height;
  const Size nearest = whole(std::nearbyint(width / unit), std::nearbyint(height / unit));  // ties to even
  const double pixels = static_cast<double>(nearest.width) * nearest.height * unit * unit;
  if (pixels > most_pixels) return grid_scaled_to(image, unit, most_pixels);
  return pixels >= fewest_pixels ? nearest : grid_scaled_up_to(image, unit, fewest_pixels);
}

Size grid_scaled_up_to(Size image, int unit, double pixels) {
  const double grow = std::sqrt(pixels / (static_cast<double>(image.height) * image.width));
  return whole(std::ceil(image.width * grow / unit), std::ceil(image.height * grow / unit));
}

Size grid_scaled_to(Size image, int unit, double pixels) {
  const double shrink = std::sqrt(static_cast<double>(image.height) * image.width / pixels);
  return whole(std::max(1.0, image.width / shrink / unit), std::max(1.0, image.height / shrink / unit));
}

}  // namespace fovea
