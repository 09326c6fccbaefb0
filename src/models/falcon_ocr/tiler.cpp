#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "image/resample.h"
#include "models/common/area_resize.h"
#include "models/common/settings.h"
#include "models/falcon_ocr/falcon_ocr.h"

namespace fovea::falcon_ocr {
namespace {

constexpr double kFewestPixels = 3136;
constexpr int kLargestAspect = 200;
constexpr int kLongestSide = 4096;

/// The first resize, which follows the reference's arithmetic in doubles.
Size within_sides(Size image, int shortest, int longest) {
  const auto [short_side, long_side] = std::minmax(image.width, image.height);
  if (short_side >= shortest && long_side <= longest) return image;
  const double aspect = static_cast<double>(image.width) / image.height;
  const auto with_width = [&](double width) { return std::pair(width, std::trunc(width / aspect)); };
  const auto with_height = [&](double height) { return std::pair(std::trunc(height * aspect), height); };
  const int side = short_side < shortest ? shortest : longest;
  auto size = image.width < image.height ? with_width(side) : with_height(side);
  if (size.first > longest) size = with_width(longest);
  if (size.second > longest) size = with_height(longest);
  return {static_cast<int>(size.first), static_cast<int>(size.second)};
}

/// Each step of detail below the usual lowers the longest side by a patch, and each above raises the
/// shortest.
class PatchTiler final : public Tiler {
 public:
  PatchTiler(const Config& config, const Config& preprocessor)
      : patch_(read_patch_side(config)), limits_(read_limits(config, preprocessor)) {}

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    const RgbImage bounded = resize(image, plan.resized, Filter::bicubic, pool);
    const Rect& whole = plan.tiles.front();
    return {to_tile(resize(bounded, {whole.width, whole.height}, Filter::bicubic, pool))};
  }

 private:
  DetailRange detail_range() const override {
    const int steps = (limits_.longest - limits_.shortest) / patch_;
    return {1 + steps, 1 + 2 * steps};
  }

  ImagePlan plan_at(Size image, int detail) const override {
    const int change = (detail - detail_range().usual) * patch_;
    const Size resized =
        within_sides(image, limits_.shortest + std::max(change, 0), limits_.longest + std::min(change, 0));
    const auto [short_side, long_side] = std::minmax(resized.width, resized.height);
    const int least = std::max(patch_, divide_up(long_side, kLargestAspect));
    if (short_side < least) fail_too_thin(image, resized, least);

    return single_tile_plan(resized, grid_for_area(resized, patch_, kFewestPixels, limits_.pixels), patch_);
  }

  int patch_;
  SizeLimits limits_;
};

}  // namespace

SizeLimits read_limits(const Config& config, const Config& preprocessor) {
  const bool is_first_release = config.size("max_seq_len") <= 8192;
  const SizeLimits usual =
      is_first_release ? SizeLimits{64, 1024, 1'003'520} : SizeLimits{64, 1536, 10'035'200};
  const SizeLimits limits{preprocessor.size("min_image_size", usual.shortest),
                          preprocessor.size("max_image_size", usual.longest),
                          preprocessor.size("max_pixels", usual.pixels)};
  if (limits.longest < limits.shortest || limits.longest > kLongestSide) {
    preprocessor.reject("max_image_size", fmt::format("must be from min_image_size to {}", kLongestSide));
  }
  if (limits.pixels < kFewestPixels)
    preprocessor.reject("max_pixels", fmt::format("must be at least {}", kFewestPixels));
  return limits;
}

int read_patch_side(const Config& config) {
  if (config.size("channel_size", 3) != 3) config.reject("channel_size", "must be 3");
  if (config.size("temporal_patch_size", 1) != 1) config.reject("temporal_patch_size", "must be 1");
  const int side = config.size("spatial_patch_size");
  if (side > 64) config.reject("spatial_patch_size", "must be at most 64");
  return side;
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<PatchTiler>(folder.config("config.json"), read_image_settings(folder));
}

}  // namespace fovea::falcon_ocr
