#include "image/vips_file.h"

#include <algorithm>

#include "base/error.h"
#include "image/precheck.h"
#include "image/tiff_source.h"

namespace fovea {
namespace {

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
      return "tiffload_source";
    case ImageFormat::heic:
    case ImageFormat::avif:
      return "heifload_buffer";
    case ImageFormat::bmp:
      break;
  }
  fail("libvips has no loader for {}", format_name(format));
}

/// `input` is the loader's blob or source.
VipsPointer<VipsImage> call_loader(ImageFormat format, void* input, std::optional<int> page,
                                   VipsFailOn fail_on) {
  const char* loader = loader_of(format);
  if (vips_type_find("VipsOperation", loader) == 0) {
    fail("the installed libvips cannot read {} files: it lacks {}", format_name(format), loader);
  }
  VipsImage* loaded = nullptr;
  // Sequential access streams rows, and never spills to a temporary file. A null name ends the options.
  if (input == nullptr || vips_call(loader, input, &loaded, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                                    fail_on, page ? "page" : nullptr, page.value_or(0), nullptr) != 0) {
    return nullptr;
  }
  VipsPointer<VipsImage> image(loaded);
  require_decodable_size(image->Xsize, image->Ysize);
  // A TIFF may claim 10,000 samples for each pixel, and libvips aborts if it cannot allocate their strip.
  constexpr std::size_t kMostPixelBytes = 16;
  if (const std::size_t bytes = VIPS_IMAGE_SIZEOF_PEL(loaded); bytes > kMostPixelBytes) {
    fail("the image is too large: a pixel takes {} bytes, more than {}", bytes, kMostPixelBytes);
  }
  return image;
}

/// 0 if the image lacks it.
int number_in_header(VipsImage* image, const char* name) {
  int number = 0;
  if (vips_image_get_typeof(image, name) != 0) vips_image_get_int(image, name, &number);
  return number;
}

}  // namespace

VipsFile::VipsFile(std::string_view bytes, ImageFormat format) : bytes_(bytes), format_(format) {
  if (format == ImageFormat::png) leaner_png_ = without_compressed_png_notes(bytes);
  if (format == ImageFormat::tiff) tiff_pages_ = find_tiff_pages(bytes);
}

VipsPointer<VipsImage> VipsFile::open(int page, VipsFailOn fail_on) const {
  if (format_ == ImageFormat::tiff) {
    require_page(page, static_cast<int>(tiff_pages_.size()));
    return call_loader(format_, tiff_page_source(bytes_, tiff_pages_[page]).get(), std::nullopt, fail_on);
  }
  VipsPointer<VipsImage> main = load(std::nullopt, fail_on);
  if (!main || page == 0) return main;
  require_page(page, count_pages(main.get()));
  // A HEIF file's main image need not be its first; the two trade places.
  return load(page == number_in_header(main.get(), "heif-primary") ? 0 : page, fail_on);
}

int VipsFile::count_pages(VipsImage* main) const {
  if (format_ == ImageFormat::tiff) return static_cast<int>(tiff_pages_.size());
  // vips_image_get_n_pages gives 1 for 10,000 or more.
  return std::max(1, number_in_header(main, VIPS_META_N_PAGES));
}

VipsPointer<VipsImage> VipsFile::load(std::optional<int> page, VipsFailOn fail_on) const {
  const std::string_view bytes = leaner_png_ ? std::string_view(*leaner_png_) : bytes_;
  const std::unique_ptr<VipsArea, void (*)(VipsArea*)> blob(
      VIPS_AREA(vips_blob_new(nullptr, bytes.data(), bytes.size())), vips_area_unref);
  return call_loader(format_, blob.get(), page, fail_on);
}

}  // namespace fovea
