#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"
#include "image/canvas.h"
#include "image/resample.h"
#include "models/common/hd_transform.h"
#include "models/common/settings.h"
#include "models/phi3_v/phi3_v.h"

namespace fovea::phi3_v {
namespace {

constexpr int kCells = kPatchesPerSide / kMerge;
constexpr int kMostTrainedCrops = 16;
constexpr int kMostCrops = 256;

Size transposed(Size size) {
  return {size.height, size.width};
}

/// The reference's arithmetic, in doubles: integers would give other sizes.
Size resized_landscape(Size image, int crops) {
  const double ratio = static_cast<double>(image.width) / image.height;
  int across = 1;
  while ((across + 1) * std::ceil((across + 1) / ratio) <= crops) ++across;
  return {across * kTile, static_cast<int>(across * kTile / ratio)};
}

/// Detail is the most crops in the grid.
class CropTiler final : public Tiler {
 public:
  explicit CropTiler(const Config& preprocessor) : crops_(preprocessor.size("num_crops")) {
    if (crops_ > kMostCrops) preprocessor.reject("num_crops", fmt::format("must be at most {}", kMostCrops));
  }

  std::vector<Tile> cut(const RgbImage& image, const ImagePlan& plan, ThreadPool* pool) const override {
    RgbImage resized;
    if (image.size.width < image.size.height) {
      // The reference resizes a portrait picture on its side, which changes the order of the two passes.
      resized =
          resize(reorient(image, Orientation::transpose), transposed(plan.resized), Filter::bilinear, pool);
      resized = reorient(std::move(resized), Orientation::transpose);
    } else {
      resized = resize(image, plan.resized, Filter::bilinear, pool);
    }
    RgbImage canvas = white_image({plan.grid.width * kTile, plan.grid.height * kTile});
    paste(canvas, resized, (canvas.size.width - resized.size.width) / 2,
          (canvas.size.height - resized.size.height) / 2);
    return cut_hd(canvas, plan);
  }

 private:
  DetailRange detail_range() const override {
    return {.usual = crops_, .most = std::max(crops_, kMostTrainedCrops), .fills_budget = true};
  }

  ImagePlan plan_at(Size image, int detail) const override {
    const Size resized = image.width < image.height ? transposed(resized_landscape(transposed(image), detail))
                                                    : resized_landscape(image, detail);
    if (std::min(resized.width, resized.height) < 1) fail_too_thin(image, resized, 1);
    const Size grid{divide_up(resized.width, kTile), divide_up(resized.height, kTile)};
    return plan_hd(
        resized, grid, kTile, {grid.width * kCells, grid.height * kCells}, kCells, [&](int y, int x) {
          return RowRef{1 + y / kCells * grid.width + x / kCells, y % kCells * kCells + x % kCells};
        });
  }

  int crops_;
};

}  // namespace

std::unique_ptr<Tiler> load_tiler(const ModelFolder& folder) {
  return std::make_unique<CropTiler>(require_image_settings(folder));
}

}  // namespace fovea::phi3_v
