#include "fovea/preprocessor.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "image/canvas.h"
#include "models/checkpoint.h"

namespace fovea {
namespace {

constexpr int kGap = 8;
constexpr std::uint8_t kGapShade = 96;

RgbImage to_image(Tile tile) {
  for (const float value : tile.floats) {
    tile.bytes.push_back(static_cast<std::uint8_t>(std::lround(std::clamp(value, 0.0F, 255.0F))));
  }
  return {tile.size, std::move(tile.bytes)};
}

/// Moves tiles apart along one axis, by a gap for each distinct edge up to theirs.
void spread(std::vector<Rect>& places, int Rect::*edge) {
  std::set<int> edges;
  for (const Rect& place : places) edges.insert(place.*edge);
  for (Rect& place : places) {
    place.*edge += kGap * static_cast<int>(std::distance(edges.begin(), edges.upper_bound(place.*edge)));
  }
}

}  // namespace

Preprocessor Preprocessor::load(const std::string& model, const DownloadOptions& options) {
  return load(model, ModelOptions{.download = options});
}

Preprocessor Preprocessor::load(const std::string& model, const ModelOptions& options) {
  const Checkpoint checkpoint = Checkpoint::open(model, options);
  const auto load_tiler = checkpoint.family->load_tiler;
  if (load_tiler == nullptr) refuse_images(model, checkpoint.may_take_projector);
  return Preprocessor(load_tiler(checkpoint.folder));
}

ImageCost Preprocessor::cost(Size size, const ImageBudget& budget) const {
  return tiler_->plan(size, budget).cost();
}

std::vector<RgbImage> Preprocessor::tiles(const Image& image, const ImageBudget& budget) const {
  const ImagePlan plan = tiler_->plan(image.info().size, budget);
  std::vector<RgbImage> images;
  for (Tile& tile : tiler_->cut(image.decode(), plan, nullptr)) images.push_back(to_image(std::move(tile)));
  return images;
}

RgbImage Preprocessor::draw_tiles(const Image& image, const ImageBudget& budget) const {
  std::vector<Rect> places = tiler_->plan(image.info().size, budget).tiles;
  spread(places, &Rect::x);
  spread(places, &Rect::y);
  Size size;
  for (const Rect& place : places) {
    size = {std::max(size.width, place.x + place.width + kGap),
            std::max(size.height, place.y + place.height + kGap)};
  }
  RgbImage drawing = white_image(size);
  std::ranges::fill(drawing.pixels, kGapShade);
  for (auto place = places.begin(); const RgbImage& tile : tiles(image, budget)) {
    paste(drawing, tile, place->x, place->y);
    ++place;
  }
  return drawing;
}

}  // namespace fovea
