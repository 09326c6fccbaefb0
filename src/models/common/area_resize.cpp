#include "models/common/area_resize.h"

#include <algorithm>
#include <cmath>

namespace fovea {
namespace {

Size whole(double across, double down) {
  return {static_cast<int>(across), static_cast<int>(down)};
}

}  // namespace

Size grid_for_area(Size image, int unit, double fewest_pixels, double most_pixels, int frames) {
  const double width = image.width;
  const double height = image.height;
  const Size nearest = whole(std::nearbyint(width / unit), std::nearbyint(height / unit));  // ties to even
  const double pixels = static_cast<double>(nearest.width) * nearest.height * unit * unit * frames;
  if (pixels > most_pixels) return grid_scaled_to(image, unit, most_pixels, frames);
  return pixels >= fewest_pixels ? nearest : grid_scaled_up_to(image, unit, fewest_pixels, frames);
}

Size grid_scaled_up_to(Size image, int unit, double pixels, int frames) {
  const double grow = std::sqrt(pixels / (static_cast<double>(image.height) * image.width * frames));
  return whole(std::ceil(image.width * grow / unit), std::ceil(image.height * grow / unit));
}

Size grid_scaled_to(Size image, int unit, double pixels, int frames) {
  const double shrink = std::sqrt(static_cast<double>(image.height) * image.width * frames / pixels);
  return whole(std::max(1.0, image.width / shrink / unit), std::max(1.0, image.height / shrink / unit));
}

Size grid_trimmed_to(Size grid, int squares) {
  while (grid.width * grid.height > squares) --(grid.width > grid.height ? grid.width : grid.height);
  return grid;
}

}  // namespace fovea
