#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "image/format.h"
#include "image/tiff_pages.h"
#include "image/vips_runtime.h"

namespace fovea {

constexpr bool is_heif(ImageFormat format) {
  return format == ImageFormat::heic || format == ImageFormat::avif;
}

/// A file as libvips is shown it. Each format goes to its own loader by name, so libvips never chooses one.
class VipsFile {
 public:
  /// `bytes` must outlive this, and this the images that it opens.
  VipsFile(std::string_view bytes, ImageFormat format);

  ImageFormat format() const { return format_; }

  /// Reads the header of a page; 0 is the main one. Null if libvips refuses. Fails beyond the limits on size.
  VipsPointer<VipsImage> open(int page, VipsFailOn fail_on) const;
  int count_pages(VipsImage* main) const;

 private:
  VipsPointer<VipsImage> load(std::optional<int> page, VipsFailOn fail_on) const;

  std::string_view bytes_;
  ImageFormat format_;
  std::optional<std::string> leaner_png_;
  std::vector<TiffPage> tiff_pages_;
};

}  // namespace fovea
