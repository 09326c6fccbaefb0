#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "image/canvas.h"
#include "models/common/settings.h"
#include "models/gemma3/gemma3.h"

namespace fovea::gemma3 {
namespace {

constexpr int kMostCrops = 64;

/// The whole picture, and with pan-and-scan some crops along its long side. Detail is the most crops.
class ViewTiler final : public Tiler {
 public:
  ViewTiler(const Config& config, const Config& settings)
      : geometry_(config),
        filter_(read_filter(settings, Filter::bilinear)),
        pans_(settings.get("do_pan_and_scan", false)),
        most_crops_(settings.size("pan_and_scan_max_num_crops", 4)),
        shortest_crop_(settings.size("pan_and_scan_min_crop_size", 256)),
        least_ratio_(settings.get("pan_and_scan_min_ratio_to_activate", 1.2)) {
    require_flag(settings, "do_resize", true);
    if (most_crops_ > kMostCrops) settings.reject("pan_and_scan_max_num_crops", "must be at most 64");
    const Config size = settings.section("size");
    for (const char* key : {"width", "height"}) {
      if (size.size(key, geometry_.tile) != geometry_.tile)
        size.reject(key, "must equal vision_config.image_size in config.json");
    }
  }

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    const auto view = [&](const RgbImage& part) {
      return to_tile(resize(part, {geometry_.tile, geometry_.tile}, filter_, pool));
    };
    std::vector<Tile> tiles{view(image)};
    const auto [width, height] = image.size;
    const Size step{divide_up(width, plan.grid.width), divide_up(height, plan.grid.height)};
    for (int i = 0; i + 1 < std::ssize(plan.tiles); ++i) {
      const int x = std::min(i % plan.grid.width * step.width, width - 1);
      const int y = std::min(i / plan.grid.width * step.height, height - 1);
      tiles.push_back(
          view(crop(image, {x, y, std::min(step.width, width - x), std::min(step.height, height - y)})));
    }
    return tiles;
  }

 private:
  DetailRange detail_range() const override { return {pans_ ? most_crops_ : 1, most_crops_}; }

  int count_crops(Size image, int most) const {
    const auto [short_side, long_side] = std::minmax(image.width, image.height);
    const double ratio = static_cast<double>(long_side) / short_side;
    if (ratio < least_ratio_) return 1;
    const int crops = std::min(
        most, std::max(2, std::min(static_cast<int>(std::lround(ratio)), long_side / shortest_crop_)));
    return std::min(divide_up(long_side, crops), short_side) < shortest_crop_ ? 1 : crops;
  }

  ImagePlan plan_at(Size image, int detail) const override {
    const int side = geometry_.tile;
    const int crops = count_crops(image, detail);
    ImagePlan plan{.resized = {side, side},
                   .grid = image.width >= image.height ? Size{crops, 1} : Size{1, crops},
                   .tiles = {{0, 0, side, side}}};
    for (Rect place : grid_places(crops > 1 ? plan.grid : Size{}, side)) {
      place.x += side;
      plan.tiles.push_back(place);
    }
    for (int tile = 0; tile < std::ssize(plan.tiles); ++tile) {
      for (int row = 0; row < geometry_.tokens; ++row) plan.rows.push_back({tile, row});
    }
    return plan;
  }

  Gemma3Geometry geometry_;
  Filter filter_;
  bool pans_;
  int most_crops_;
  int shortest_crop_;
  double least_ratio_;
};

}  // namespace

Config tower_config(const Config& config) {
  return config.section("vision_config")
      .with_defaults(
          R"({"hidden_size": 768, "num_attention_heads": 12, "image_size": 224, "patch_size": 16})");
}

Gemma3Geometry::Gemma3Geometry(const Config& config)
    : tile(tower_config(config).size("image_size")),
      patches(tile / tower_config(config).size("patch_size")),
      tokens(config.size("mm_tokens_per_image", 256)) {
  if (patches < 1 || tile > 4096)
    config.reject("vision_config.image_size", "must be from patch_size to 4096");
  const int side = static_cast<int>(std::lround(std::sqrt(tokens)));
  if (side * side != tokens || patches % side != 0) {
    config.reject("mm_tokens_per_image",
                  "must be a square whose side divides the patches on the image's side");
  }
  pool = patches / side;
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<ViewTiler>(folder.config("config.json"), read_image_settings(folder));
}

}  // namespace fovea::gemma3
