#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "fovea/types/image.h"
#include "image/canvas.h"
#include "image/flatten.h"
#include "image/format.h"

// This folder turns image files into RGB, and resamples and encodes it. `format` recognises a file. That
// format's ImageDecoder hands the stored rows to a Flattener, which makes them opaque 8-bit sRGB. `image`
// then turns the page upright and squares its pixels.

namespace fovea {

struct PageHeader {
  Size size;  ///< as stored
  Orientation orientation = Orientation::upright;
  double x_resolution = 0;  ///< in any unit, or 0 if the file does not say
  double y_resolution = 0;
  double units_per_inch = 0;  ///< 0 if the resolutions are only a ratio
};

/// Reads one file, which must outlive it. Any thread may call it, and no call waits for another.
class ImageDecoder {
 public:
  virtual ~ImageDecoder() = default;

  /// Pages or frames; at least 1.
  virtual int pages() const { return 1; }
  /// Fails beyond the limits on size.
  virtual PageHeader header(int page) const = 0;
  /// Fails if pixels are missing or corrupt.
  virtual void read(int page, Flattener& out) const = 0;
};

/// Uses libjpeg directly, since libvips does not pass on which warnings it gave.
std::unique_ptr<ImageDecoder> open_jpeg(std::string_view bytes);
/// libvips reads BMP only through ImageMagick, which is never run on a user's file.
std::unique_ptr<ImageDecoder> open_bmp(std::string_view bytes);
/// HEIC and AVIF. Uses libheif directly, since libvips drops the nclx box that marks wide-gamut and HDR
/// photos.
std::unique_ptr<ImageDecoder> open_heif(std::string_view bytes, ImageFormat format);
/// Reads only the parts of the file that a page needs.
std::unique_ptr<ImageDecoder> open_tiff(ReadBytes read, std::uint64_t size);
/// PNG, WebP and GIF. Each goes to its own loader by name, so libvips never chooses one.
std::unique_ptr<ImageDecoder> open_with_vips(std::string_view bytes, ImageFormat format);

/// What the Orientation tag of EXIF or TIFF says, or else XMP's copy of it, as in Pillow.
Orientation stated_orientation(std::optional<int> tag, std::string_view xmp);

/// The Orientation tag in a block of EXIF data.
std::optional<int> exif_orientation(std::string_view exif);

}  // namespace fovea
