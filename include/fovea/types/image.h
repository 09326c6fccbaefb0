#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "fovea/types/pixels.h"

namespace fovea {

/// Bounds on the rows that one image becomes. Unset, the model's own tiling applies.
struct ImageBudget {
  std::optional<int> min_tokens;
  std::optional<int> max_tokens;
  bool low_detail = false;  ///< a quarter of the rows that it would get otherwise, or the model's fewest
};

struct ImageCost {
  int tiles = 0;
  int image_tokens = 0;  ///< rows filled from the image: learned separators count, marker tokens do not
  std::string notice;    ///< for the user, if the default budget scales the image down
  Size size;  ///< that the picture is resampled to, before any padding or stretching to whole tiles
};

/// A picture whose header has been read and whose pixels are decoded when needed. Cheap to copy.
class Image {
 public:
  static Image from_file(const std::filesystem::path& path);
  /// The contents of an image file. `name` stands for it in error messages.
  static Image from_bytes(std::string bytes, std::string name = "image");
  static Image from_pixels(RgbImage pixels, std::string name = "image");

  const std::string& name() const;
  const ImageInfo& info() const;

  /// The same picture with a budget of its own, within its prompt's.
  Image with_budget(const ImageBudget& budget) const;
  const ImageBudget& budget() const { return budget_; }

  /// The first page, upright and flattened onto white.
  RgbImage decode(const std::stop_token& stop = {}) const;
  /// The same for any page or frame, counted from 0.
  RgbImage decode_page(int page, const std::stop_token& stop = {}) const;

  /// A SHA-256 of the contents.
  std::string digest() const;

 private:
  struct Source;
  explicit Image(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  std::shared_ptr<const Source> source_;
  ImageBudget budget_;
};

}  // namespace fovea
