#include "models/common/settings.h"
#include "models/glm_ocr/glm_ocr.h"

namespace fovea::glm_ocr {

AreaLimits read_pixel_limits(const Config& image_settings) {
  return read_area_limits(image_settings, {12544, 9633792}, kFrames);
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  const Config vision = tower_config(folder.config("config.json"));
  const Config settings = read_image_settings(folder);
  return std::make_unique<AreaTiler>(read_patch_size(vision) * read_merge_size(vision),
                                     read_pixel_limits(settings), settings, truncated_sliver);
}

}  // namespace fovea::glm_ocr
