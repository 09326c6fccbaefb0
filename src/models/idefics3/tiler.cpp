#include <algorithm>

#include "base/numbers.h"
#include "image/canvas.h"
#include "models/common/settings.h"
#include "models/idefics3/idefics3.h"

namespace fovea::idefics3 {
namespace {

// The vocabularies name rows and columns up to this.
constexpr int kMostTilesOnASide = 6;

/// The reference's arithmetic, in doubles: the long side becomes `long_side`, and the other is cut to a whole
/// number.
template <typename Adjust>
Size scale_long_side(Size size, int long_side, const Adjust& adjust_short_side) {
  const double aspect = static_cast<double>(size.width) / size.height;
  if (size.width >= size.height)
    return {long_side, std::max(1, adjust_short_side(static_cast<int>(long_side / aspect)))};
  return {std::max(1, adjust_short_side(static_cast<int>(long_side * aspect))), long_side};
}

/// Detail is the number of tiles on the long side.
class GridTiler final : public Tiler {
 public:
  GridTiler(const Config& config, const Config& preprocessor)
      : geometry_(config),
        long_side_(read_long_side(preprocessor)),
        splits_(preprocessor.get("do_image_splitting", true)),
        filter_(read_filter(preprocessor, Filter::lanczos)) {
    if (preprocessor.section("max_image_size").size("longest_edge", 364) != geometry_.tile) {
      preprocessor.reject("max_image_size.longest_edge",
                          "must equal vision_config.image_size in config.json");
    }
    if (long_side_ > kLongestSide) preprocessor.reject("size.longest_edge", "must be at most 4096");
    require_flag(preprocessor, "do_resize", true);
  }

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    const int side = geometry_.tile;
    RgbImage whole = resize(image, plan.resized, filter_, pool);
    const Size stretched{plan.grid.width * side, plan.grid.height * side};
    if (whole.size != stretched) whole = resize(whole, stretched, filter_, pool);
    std::vector<Tile> tiles;
    for (const Rect& place : std::span(plan.tiles).first(plan.tiles.size() - 1)) {
      tiles.push_back(to_tile(crop(whole, place)));
    }
    tiles.push_back(to_tile(resize(whole, {side, side}, filter_, pool)));
    return tiles;
  }

 private:
  DetailRange detail_range() const override {
    const int usual = divide_up(long_side_, geometry_.tile);
    return {usual, splits_ ? std::max(usual, kMostTilesOnASide) : usual};
  }

  ImagePlan plan_at(Size image, int detail) const override {
    const int side = geometry_.tile;
    const int long_side = detail == detail_range().usual ? long_side_ : detail * side;
    ImagePlan plan{.resized = with_long_side(image, long_side), .grid = {1, 1}};
    if (splits_) {
      const int stretched_side = round_up(std::max(plan.resized.width, plan.resized.height), side);
      const Size stretched = scale_long_side(plan.resized, stretched_side, [](int n) { return n; });
      plan.grid = {divide_up(stretched.width, side), divide_up(stretched.height, side)};
    }

    // A grid of one tile is only its global view.
    plan.tiles = grid_places(plan.grid, side);
    if (plan.tiles.size() > 1) plan.tiles.push_back({plan.grid.width * side, 0, side, side});
    for (int tile = 0; tile < std::ssize(plan.tiles); ++tile) {
      for (int row = 0; row < geometry_.tokens_per_tile(); ++row) plan.rows.push_back({tile, row});
    }
    return plan;
  }

  Idefics3Geometry geometry_;
  int long_side_;
  bool splits_;
  Filter filter_;
};

}  // namespace

int read_long_side(const Config& preprocessor) {
  return preprocessor.section("size").size("longest_edge", 4 * 364);
}

Size with_long_side(Size image, int long_side) {
  return scale_long_side(image, long_side, [](int n) { return n + n % 2; });
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<GridTiler>(folder.config("config.json"), require_image_settings(folder));
}

}  // namespace fovea::idefics3
