#include <cmath>

#include "models/common/settings.h"
#include "models/paddleocr_vl/paddleocr_vl.h"

namespace fovea::paddleocr_vl {
namespace {

/// The height is raised first and then the width, and each step rounds the other side, ties to even.
std::pair<double, double> enlarge_sliver(double width, double height, int unit) {
  if (height < unit) {
    width = std::nearbyint(width * unit / height);
    height = unit;
  }
  if (width < unit) return {unit, std::nearbyint(height * unit / width)};
  return {width, height};
}

}  // namespace

AreaLimits read_pixel_limits(const Config& image_settings) {
  return read_area_limits(image_settings, {112896, 1003520});
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  const Config vision = tower_config(folder.config("config.json"));
  const Config settings = require_image_settings(folder);
  return std::make_unique<AreaTiler>(read_patch_size(vision) * read_merge_size(vision),
                                     read_pixel_limits(settings), settings, enlarge_sliver);
}

}  // namespace fovea::paddleocr_vl
