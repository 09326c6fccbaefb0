#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "image/canvas.h"
#include "image/resample.h"
#include "models/common/hd_transform.h"
#include "models/phi4mm/phi4mm.h"

namespace fovea::phi4mm {
namespace {

constexpr int kCells = kPatchesPerSide / kPool;
constexpr int kShortestSide = 10;
constexpr int kMostTiles = 256;

/// The grid that covers the picture or, if that takes too many tiles, the one of the nearest shape.
Size choose_grid(double width, double height, int most_tiles) {
  const Size covering{static_cast<int>(std::ceil(width / kTile)),
                      static_cast<int>(std::ceil(height / kTile))};
  if (static_cast<double>(covering.width) * covering.height <= most_tiles) return covering;
  Size best{1, 1};
  double best_gap = INFINITY;
  for (int tiles = 1; tiles <= most_tiles; ++tiles) {
    for (int across = 1; across <= tiles; ++across) {
      if (tiles % across != 0) continue;
      const Size grid{across, tiles / across};
      const double gap = std::abs(width / height - static_cast<double>(grid.width) / grid.height);
      if (gap < best_gap || (gap == best_gap && width * height > 0.5 * kTile * kTile * tiles)) {
        best = grid;
        best_gap = gap;
      }
    }
  }
  return best;
}

/// The reference's arithmetic, in doubles: 55x55 must become 447x448.
Size fit_into(Size image, Size canvas) {
  const double across = static_cast<double>(canvas.width) / image.width;
  const double down = static_cast<double>(canvas.height) / image.height;
  if (across < down) return {canvas.width, static_cast<int>(image.height * across)};
  return {static_cast<int>(image.width * down), canvas.height};
}

/// Up to the model's own limit, detail is the most tiles in the grid. Beyond it, the picture is enlarged to
/// 1, 2, ... tiles on its long side, for a budget that asks for more tokens than its own size gives.
class BlockTiler final : public Tiler {
 public:
  explicit BlockTiler(const Config& preprocessor) : most_tiles_(preprocessor.size("dynamic_hd")) {
    if (most_tiles_ > kMostTiles)
      preprocessor.reject("dynamic_hd", fmt::format("must be at most {}", kMostTiles));
  }

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    RgbImage canvas = white_image({plan.grid.width * kTile, plan.grid.height * kTile});
    paste(canvas, resize(image, plan.resized, Filter::bilinear, pool), 0, 0);
    std::vector<Tile> tiles = cut_hd(canvas, plan);
    for (int i = 0; i < std::ssize(tiles); ++i) tiles[i].masked = masked_patches(plan, i);
    return tiles;
  }

 private:
  DetailRange detail_range() const override { return {most_tiles_, 2 * most_tiles_}; }

  ImagePlan plan_at(Size image, int detail) const override {
    const double long_side = std::max(image.width, image.height);
    const double new_side =
        detail > most_tiles_ ? std::max<double>(long_side, (detail - most_tiles_) * kTile) : long_side;
    const Size chosen = choose_grid(image.width * new_side / long_side, image.height * new_side / long_side,
                                    std::min(detail, most_tiles_));
    const Size resized = fit_into(image, {chosen.width * kTile, chosen.height * kTile});
    if (std::min(resized.width, resized.height) < kShortestSide) fail_too_thin(image, resized, kShortestSide);

    // Rounding down may leave an enlarged picture nothing in the last row or column.
    const Size grid{divide_up(resized.width, kTile), divide_up(resized.height, kTile)};
    const Size last = kept_cells(masked_patches({resized, grid}, grid.width * grid.height));
    const Size cells{(grid.width - 1) * kCells + last.width, (grid.height - 1) * kCells + last.height};
    return plan_hd(resized, grid, kTile, cells, kCells, [&](int y, int x) {
      const int tile_width = x / kCells + 1 == grid.width ? last.width : kCells;
      return RowRef{1 + y / kCells * grid.width + x / kCells, y % kCells * tile_width + x % kCells};
    });
  }

  int most_tiles_;
};

}  // namespace

Size masked_patches(const ImagePlan& plan, int tile) {
  // The global view shows the padding too, but is never masked.
  if (tile == 0) return {};
  const int right = ((tile - 1) % plan.grid.width + 1) * kTile;
  const int bottom = ((tile - 1) / plan.grid.width + 1) * kTile;
  return {std::max(0, right - plan.resized.width) / kPatch,
          std::max(0, bottom - plan.resized.height) / kPatch};
}

Size kept_cells(Size masked) {
  return {divide_up(kPatchesPerSide - masked.width, kPool),
          divide_up(kPatchesPerSide - masked.height, kPool)};
}

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<BlockTiler>(require_image_settings(folder));
}

}  // namespace fovea::phi4mm
