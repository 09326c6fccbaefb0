#include <algorithm>
#include <cmath>

#include "models/common/settings.h"
#include "models/glm_ocr/glm_ocr.h"

namespace fovea::glm_ocr {
namespace {

/// Both sides are truncated, so the short one can come out a pixel under `unit`.
std::pair<double, double> enlarge_sliver(double width, double height, int unit) {
  const double scale = unit / std::min(width, height);
  return {std::trunc(width * scale), std::trunc(height * scale)};
}

}  // namespace

AreaLimits read_pixel_limits(const Config& image_settings) {
  return read_area_limits(image_settings, {12544, 9633792}, kFrames);
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  const Config vision = tower_config(folder.config("config.json"));
  const Config settings = read_image_settings(folder);
  return std::make_unique<AreaTiler>(read_patch_size(vision) * read_merge_size(vision),
                                     read_pixel_limits(settings), settings, enlarge_sliver);
}

}  // namespace fovea::glm_ocr
