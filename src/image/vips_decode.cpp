#include "image/vips_decode.h"

#include <algorithm>
#include <array>
#include <new>
#include <optional>

#include "image/canvas.h"
#include "image/flatten.h"
#include "image/layout.h"
#include "image/vips_file.h"

namespace fovea {
namespace {

using Image = VipsPointer<VipsImage>;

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

std::optional<ImageInfo> try_probe(const VipsFile& file, VipsFailOn fail_on) {
  const Image image = file.open(0, fail_on);
  if (!image) return std::nullopt;
  return ImageInfo{std::string(format_name(file.format())),
                   upright_size({image->Xsize, image->Ysize}, orientation_of(image.get(), file.format())),
                   file.count_pages(image.get())};
}

std::optional<RgbImage> try_decode(const VipsFile& file, VipsFailOn fail_on, int page,
                                   const std::stop_token& stop) {
  Image image = file.open(page, fail_on);
  if (!image) return std::nullopt;
  const Orientation orientation = orientation_of(image.get(), file.format());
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

bool means_no_memory(std::string_view complaint) {
  constexpr std::array kShortages = {"out of memory", "Insufficient memory"};
  return std::ranges::any_of(kShortages, [&](const char* text) { return complaint.starts_with(text); });
}

/// Most files pass a strict attempt. The rest get a lenient one, alone, to learn what is wrong with them.
template <typename Attempt>
auto strict_then_lenient(ImageFormat format, const Attempt& attempt) {
  std::invoke_result_t<const Attempt&, VipsFailOn> result;
  const bool jpeg_warned = run_with_vips([&] { result = attempt(VIPS_FAIL_ON_WARNING); });
  if (!result || jpeg_warned) {
    result.reset();
    const std::string message = run_alone_with_vips([&] { result = attempt(VIPS_FAIL_ON_TRUNCATED); });
    if (!result && means_no_memory(message)) throw std::bad_alloc();
    if (!result || means_lost_pixels(message)) fail_damaged(format, message);
  }
  return std::move(*result);
}

}  // namespace

ImageInfo probe_with_vips(std::string_view bytes, ImageFormat format) {
  const VipsFile file(bytes, format);
  return strict_then_lenient(format, [&](VipsFailOn fail_on) { return try_probe(file, fail_on); });
}

RgbImage decode_with_vips(std::string_view bytes, ImageFormat format, int page, const std::stop_token& stop) {
  const VipsFile file(bytes, format);
  return strict_then_lenient(format,
                             [&](VipsFailOn fail_on) { return try_decode(file, fail_on, page, stop); });
}

}  // namespace fovea
