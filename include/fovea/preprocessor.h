#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fovea/types/download.h"
#include "fovea/types/image.h"
#include "fovea/types/model_info.h"

namespace fovea {

class Tiler;

/// Shows what a model sees of an image. Of a folder, it needs only the configuration files.
class Preprocessor {
 public:
  static Preprocessor load(const std::string& model, const DownloadOptions& options = {});
  /// Uses the options that find the files: `download`, `projector`, `finds_projector` and `hub_file`.
  static Preprocessor load(const std::string& model, const ModelOptions& options);

  ImageCost cost(Size size, const ImageBudget& budget = {}) const;

  /// The tiles in the order in which they are encoded. A float tile is rounded to 8 bits.
  std::vector<RgbImage> tiles(const Image& image, const ImageBudget& budget = {}) const;

  /// One picture of all the tiles, each in its place, with gaps between them.
  RgbImage draw_tiles(const Image& image, const ImageBudget& budget = {}) const;

 private:
  explicit Preprocessor(std::shared_ptr<const Tiler> tiler) : tiler_(std::move(tiler)) {}

  std::shared_ptr<const Tiler> tiler_;
};

}  // namespace fovea
