#include "image/vips_decode.h"

#include <algorithm>
#include <array>
#include <optional>

#include "image/canvas.h"
#include "image/flatten.h"
#include "image/layout.h"
#include "image/vips_runtime.h"

namespace fovea {
namespace {

using Image = VipsPointer<VipsImage>;

struct Source {
  std::string_view bytes;
  ImageFormat format;
  VipsFailOn fail_on;
};

bool is_heif(ImageFormat format) {
  return format == ImageFormat::heic || format == ImageFormat::avif;
}

const char* loader_of(ImageFormat format) {
  switch (format) {
    case ImageFormat::jpeg:
      return "jpegload_buffer";
    case ImageFormat::png:
      return "pngload_buffer";
    case ImageFormat::webp:
      return "webpload_buffer";
    case ImageFormat::gif:
      return "gifload_buffer";
    case ImageFormat::tiff:
      return "tiffload_buffer";
    case ImageFormat::heic:
    case ImageFormat::avif:
      return "heifload_buffer";
    case ImageFormat::bmp:
      break;
  }
  fail("libvips has no loader for {}", format_name(format));
}

/// Reads the header of one page, or of the file's main one. Null if libvips refuses.
Image open(const Source& source, std::optional<int> page = std::nullopt) {
  const char* loader = loader_of(source.format);
  if (vips_type_find("VipsOperation", loader) == 0) {
    fail("the installed libvips cannot read {} files: it lacks {}", format_name(source.format), loader);
  }
  VipsBlob* blob = vips_blob_new(nullptr, source.bytes.data(), source.bytes.size());
  VipsImage* loaded = nullptr;
  // Sequential access streams rows, and never spills to a temporary file. A null name ends the options.
  const int status = vips_call(loader, blob, &loaded, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                               source.fail_on, page ? "page" : nullptr, page.value_or(0), nullptr);
  vips_area_unref(VIPS_AREA(blob));
  if (status != 0) return nullptr;
  Image image(loaded);
  require_decodable_size(image->Xsize, image->Ysize);
  return image;
}

Image open_page(const Source& source, int page) {
  Image main = open(source);
  if (!main || page == 0) return main;
  // A HEIF file's main image need not be its first; the two trade places.
  int main_page = 0;
  if (is_heif(source.format)) vips_image_get_int(main.get(), "heif-primary", &main_page);
  return open(source, page == main_page ? 0 : page);
}

Orientation orientation_of(VipsImage* image, ImageFormat format) {
  // libheif has applied the container's rotation, which the EXIF tag only repeats.
  if (is_heif(format)) return Orientation::upright;
  return static_cast<Orientation>(vips_image_get_orientation(image));
}

/// Lab and linear-light TIFF files need a real conversion. Null if libvips refuses.
Image in_device_colours(Image image) {
  constexpr std::array kMeasured = {VIPS_INTERPRETATION_LAB, VIPS_INTERPRETATION_LABQ,
                                    VIPS_INTERPRETATION_LABS, VIPS_INTERPRETATION_XYZ,
                                    VIPS_INTERPRETATION_scRGB};
  if (image->Bands < kChannels || std::ranges::find(kMeasured, image->Type) == kMeasured.end()) return image;
  VipsImage* converted = nullptr;
  if (vips_colourspace(image.get(), &converted, VIPS_INTERPRETATION_sRGB, nullptr) != 0) return nullptr;
  return Image(converted);
}

SampleLayout layout_of(const VipsImage& image) {
  if (image.BandFmt != VIPS_FORMAT_UCHAR && image.BandFmt != VIPS_FORMAT_USHORT) {
    fail("samples of type {} are not supported; save the image with 8 or 16 unsigned bits",
         vips_enum_nick(VIPS_TYPE_BAND_FORMAT, image.BandFmt));
  }
  const bool cmyk = image.Type == VIPS_INTERPRETATION_CMYK && image.Bands >= 4;
  const int colours = cmyk ? 4 : (image.Bands < kChannels ? 1 : kChannels);
  return {colours, image.Bands, image.BandFmt == VIPS_FORMAT_USHORT};
}

/// Pulls strips through the loader on this thread, so that no second copy of the image is held.
std::optional<RgbImage> read_pixels(VipsImage* image, const std::stop_token& stop) {
  constexpr int kStripRows = 16;
  const SampleLayout layout = layout_of(*image);
  const VipsPointer<VipsRegion> region(vips_region_new(image));
  if (!region) return std::nullopt;

  RgbImage result{{image->Xsize, image->Ysize}, {}};
  // Grown strip by strip: a header that promises more than the file holds then costs no memory.
  result.pixels.reserve(image_bytes(result.size));
  for (int top = 0; top < image->Ysize; top += kStripRows) {
    throw_if_stopped(stop);
    const VipsRect strip{0, top, image->Xsize, std::min(kStripRows, image->Ysize - top)};
    if (vips_region_prepare(region.get(), &strip) != 0) return std::nullopt;
    result.pixels.resize(image_bytes({strip.width, top + strip.height}));
    for (int y = top; y < top + strip.height; ++y) {
      flatten_row(VIPS_REGION_ADDR(region.get(), 0, y), layout, strip.width, pixel_at(result, 0, y));
    }
  }
  return result;
}

std::optional<ImageInfo> try_probe(const Source& source) {
  const Image image = open(source);
  if (!image) return std::nullopt;
  return ImageInfo{std::string(format_name(source.format)),
                   upright_size({image->Xsize, image->Ysize}, orientation_of(image.get(), source.format)),
                   vips_image_get_n_pages(image.get())};
}

std::optional<RgbImage> try_decode(const Source& source, int page, const std::stop_token& stop) {
  Image image = open_page(source, page);
  if (!image) return std::nullopt;
  const Orientation orientation = orientation_of(image.get(), source.format);
  image = in_device_colours(std::move(image));
  if (!image) return std::nullopt;
  std::optional<RgbImage> stored = read_pixels(image.get(), stop);
  if (!stored) return std::nullopt;
  image.reset();
  return reorient(std::move(*stored), orientation);
}

/// libjpeg only warns when it has to make pixels up. Its other warnings, such as stray bytes, lose nothing.
bool means_lost_pixels(std::string_view warning) {
  constexpr std::array kLosses = {"premature end of data segment", "bad Huffman code", "bad arithmetic code",
                                  "instead of RST"};
  return std::ranges::any_of(kLosses, [&](const char* loss) { return warning.find(loss) != warning.npos; });
}

/// Most files pass a strict attempt. The rest get a lenient one, alone, to learn what is wrong with them.
template <typename Attempt>
auto strict_then_lenient(std::string_view bytes, ImageFormat format, const Attempt& attempt) {
  std::invoke_result_t<const Attempt&, Source> result;
  run_with_vips([&] { result = attempt(Source{bytes, format, VIPS_FAIL_ON_WARNING}); });
  if (!result) {
    const std::string message = run_alone_with_vips([&] {
      result = attempt(Source{bytes, format, VIPS_FAIL_ON_TRUNCATED});
    });
    if (!result || means_lost_pixels(message)) fail_damaged(format, message);
  }
  return std::move(*result);
}

}  // namespace

ImageInfo probe_with_vips(std::string_view bytes, ImageFormat format) {
  return strict_then_lenient(bytes, format, try_probe);
}

RgbImage decode_with_vips(std::string_view bytes, ImageFormat format, int page, const std::stop_token& stop) {
  return strict_then_lenient(bytes, format,
                             [&](const Source& source) { return try_decode(source, page, stop); });
}

}  // namespace fovea
