#include "fovea/preprocessor.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "image/canvas.h"
#include "models/checkpoint.h"
#include "models/video_support.h"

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

RgbImage draw_apart(const std::vector<RgbImage>& pictures, std::vector<Rect> places) {
  spread(places, &Rect::x);
  spread(places, &Rect::y);
  Size size;
  for (const Rect& place : places) {
    size = {std::max(size.width, place.x + place.width + kGap),
            std::max(size.height, place.y + place.height + kGap)};
  }
  RgbImage drawing = white_image(size);
  std::ranges::fill(drawing.pixels, kGapShade);
  for (auto place = places.begin(); const RgbImage& tile : pictures) {
    paste(drawing, tile, place->x, place->y);
    ++place;
  }
  return drawing;
}

}  // namespace

Preprocessor Preprocessor::load(const std::string& model, const DownloadOptions& options) {
  return load(model, ModelOptions{.download = options});
}

Preprocessor Preprocessor::load(const std::string& model, const ModelOptions& options) {
  const Checkpoint checkpoint = Checkpoint::open(model, options);
  const auto load_tiler = checkpoint.family->load_tiler;
  if (load_tiler == nullptr) refuse_images(model, checkpoint.may_take_projector);
  Preprocessor preprocessor;
  preprocessor.tiler_ = load_tiler(checkpoint.folder);
  preprocessor.video_ = std::make_shared<VideoSupport>(checkpoint);
  preprocessor.image_limits_ = options.image_limits;
  return preprocessor;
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
  return draw_apart(tiles(image, budget), tiler_->plan(image.info().size, budget).tiles);
}

bool Preprocessor::reads_video() const {
  return video_->reads_video();
}

VideoCost Preprocessor::video_cost(const VideoInfo& video, const VideoBudget& limits,
                                   const VideoBudget& own) const {
  const VideoTiler& tiler = video_->tiler("video");
  return tiler.plan(video, {limits, most_tile_tokens(*tiler_, video.size, image_limits_)}, own).cost();
}

std::vector<RgbImage> Preprocessor::frames(const Video& video, const VideoBudget& limits,
                                           const std::stop_token& stop) const {
  const VideoTiler& tiler = video_->tiler(video.name());
  const VideoPlan plan = tiler.plan(
      video.info(), {limits, most_tile_tokens(*tiler_, video.info().size, image_limits_)}, video.budget());
  std::vector<RgbImage> pictures;
  video.decode(
      plan.frames,
      [&](const RgbImage& frame) { pictures.push_back(tiler.resample(frame, plan.tile, nullptr)); }, stop);
  return pictures;
}

RgbImage Preprocessor::draw_frames(const Video& video, const VideoBudget& limits,
                                   const std::stop_token& stop) const {
  const std::vector<RgbImage> pictures = frames(video, limits, stop);
  const auto [width, height] = pictures.front().size;
  const auto across = static_cast<int>(std::ceil(std::sqrt(pictures.size())));
  std::vector<Rect> places;
  for (int i = 0; i < std::ssize(pictures); ++i)
    places.push_back({i % across * width, i / across * height, width, height});
  return draw_apart(pictures, std::move(places));
}

}  // namespace fovea
