#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "fovea/types/pixels.h"

namespace fovea {

/// Bounds on the tokens that one image becomes. Unset, the model's own tiling applies.
struct ImageBudget {
  std::optional<int> min_tokens;
  std::optional<int> max_tokens;
  bool low_detail = false;  ///< a quarter of the usual tokens, or the model's minimum
};

struct ImageCost {
  int tiles = 0;
  int image_tokens = 0;  ///< image embeddings: learned separators count, marker tokens do not
  std::string notice;    ///< for the user, if the default budget scales the image down
  Size size;             ///< after resampling, before any padding or stretching to whole tiles
};

/// Returns `count` bytes of a file from `offset` on, or fewer at its end. Any thread may call it.
using ReadBytes = std::function<std::string(std::uint64_t offset, std::size_t count)>;

/// A picture whose header has been read and whose pixels are decoded when needed. Cheap to copy.
class Image {
 public:
  static Image from_file(const std::filesystem::path& path);
  /// The contents of an image file. `name` stands for it in error messages.
  static Image from_bytes(std::string bytes, std::string name = "image");
  /// A file of `size` bytes that must not change. A TIFF is never held whole: `read` is kept, and called for
  /// each page.
  static Image from_reader(ReadBytes read, std::uint64_t size, std::string name = "image");
  static Image from_pixels(RgbImage pixels, std::string name = "image");

  /// Whether a file with these first 1,024 bytes is a picture. JPEG 2000 and JPEG XL are, though opening them
  /// fails.
  static bool is_picture(std::string_view start);

  const std::string& name() const;
  const ImageInfo& info() const;

  /// The same picture with a budget of its own, within its prompt's.
  Image with_budget(const ImageBudget& budget) const;
  const ImageBudget& budget() const { return budget_; }

  /// How many pages a reader should see: all of a TIFF, HEIC or AVIF, but only an animation's first frame.
  int page_count() const;
  /// A page or frame, counted from 0, as a picture of its own with the same budget. It shares the file, and
  /// reads only the page's header. A prompt shows the model just the first page of each Image.
  Image page(int index) const;

  /// The first page as a viewer shows it: upright, opaque, in sRGB and with square pixels.
  RgbImage decode(const std::stop_token& stop = {}) const;
  /// The same for any page or frame, counted from 0.
  RgbImage decode_page(int page, const std::stop_token& stop = {}) const;

  /// The contents of the whole file. Empty for raw pixels.
  std::string file_bytes() const;

  /// A SHA-256 of the contents.
  std::string digest() const;

 private:
  struct Source;
  explicit Image(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  std::shared_ptr<const Source> source_;
  ImageBudget budget_;
};

}  // namespace fovea
