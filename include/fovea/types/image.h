#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "fovea/types/pixels.h"

namespace fovea {

/// A picture whose header has been read and whose pixels are decoded when needed. Cheap to copy.
class Image {
 public:
  static Image from_file(const std::filesystem::path& path);
  /// The contents of an image file. `name` stands for it in error messages.
  static Image from_bytes(std::string bytes, std::string name = "image");
  static Image from_pixels(RgbImage pixels, std::string name = "image");

  const std::string& name() const;
  const ImageInfo& info() const;

  /// The first page, upright and flattened onto white.
  RgbImage decode() const;

  /// A SHA-256 of the contents.
  std::string digest() const;

 private:
  struct Source;
  explicit Image(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  std::shared_ptr<const Source> source_;
};

/// Bounds on the rows that one image becomes. Unset, the model's own tiling applies.
struct ImageBudget {
  std::optional<int> min_tokens;
  std::optional<int> max_tokens;
};

}  // namespace fovea
