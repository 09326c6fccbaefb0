#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "fovea/types/download.h"
#include "fovea/types/image.h"
#include "fovea/types/model_info.h"

namespace fovea {

class Tiler;
class VideoSupport;

/// Shows what a model sees of an image or a video. Of a folder, it needs only the configuration files.
class Preprocessor {
 public:
  static Preprocessor load(const std::string& model, const DownloadOptions& options = {});
  /// Uses the options that find the files: `download`, `projector`, `finds_projector` and `hub_file`.
  /// `image_limits` bound a video's frames.
  static Preprocessor load(const std::string& model, const ModelOptions& options);

  ImageCost cost(Size size, const ImageBudget& budget = {}) const;

  /// The tiles in the order in which they are encoded. A float tile is rounded to 8 bits.
  std::vector<RgbImage> tiles(const Image& image, const ImageBudget& budget = {}) const;

  /// One picture of all the tiles, each in its place, with gaps between them.
  RgbImage draw_tiles(const Image& image, const ImageBudget& budget = {}) const;

  bool reads_video() const;

  /// `limits` are as ModelOptions::video_limits, and `own` as Video::budget. No context is taken into
  /// account.
  VideoCost video_cost(const VideoInfo& video, const VideoBudget& limits = {},
                       const VideoBudget& own = {}) const;

  /// The frames that VideoCost lists, resampled.
  std::vector<RgbImage> frames(const Video& video, const VideoBudget& limits = {},
                               const std::stop_token& stop = {}) const;

  /// One picture of them all, row by row, with gaps between them.
  RgbImage draw_frames(const Video& video, const VideoBudget& limits = {},
                       const std::stop_token& stop = {}) const;

 private:
  Preprocessor() = default;

  std::shared_ptr<const Tiler> tiler_;
  std::shared_ptr<const VideoSupport> video_;
  ImageBudget image_limits_;
};

}  // namespace fovea
