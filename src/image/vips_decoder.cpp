#include <algorithm>
#include <cerrno>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "image/byte_reader.h"
#include "image/colour.h"
#include "image/decoder.h"
#include "image/png_chunks.h"
#include "image/vips_runtime.h"

namespace fovea {
namespace {

/// What libvips does not read in a PNG file, or is not shown.
struct PngMetadata {
  std::optional<Cicp> cicp;
  std::string_view xmp;
};

PngMetadata read_png_metadata(std::string_view bytes) {
  PngMetadata metadata;
  for_each_png_chunk(bytes, [&](const PngChunk& chunk) {
    if (chunk.type == "cICP" && chunk.data.size() == 4) {
      metadata.cicp =
          Cicp{static_cast<std::uint8_t>(chunk.data[0]), static_cast<std::uint8_t>(chunk.data[1])};
    }
    if (chunk.type == "iTXt" && chunk.data.starts_with("XML:com.adobe.xmp")) metadata.xmp = chunk.data;
  });
  return metadata;
}

/// The file without the text that libpng would inflate, up to a thousandfold, just to read the header, and
/// with at most `profiles` profiles, for the same reason. Nothing if that is the file as it is.
std::optional<std::string> without_compressed_png_notes(std::string_view bytes, int profiles) {
  std::string rest;
  std::size_t copied = 0;
  for_each_png_chunk(bytes, [&](const PngChunk& chunk) {
    if (chunk.type != "zTXt" && chunk.type != "iTXt" && (chunk.type != "iCCP" || profiles-- > 0)) return;
    rest += bytes.substr(copied, chunk.start - copied);
    copied = chunk.end;
  });
  if (copied == 0) return std::nullopt;
  return std::move(rest += bytes.substr(copied));
}

std::uint64_t gif_palette_bytes(std::uint64_t flags) {
  return (flags & 0x80) != 0 ? 6U << (flags & 7) : 0;
}

/// libvips silently accepts a truncated frame. The closing byte is not required, since some writers
/// leave it out.
void check_gif_blocks(std::string_view bytes) {
  constexpr std::uint64_t kExtension = '!';
  constexpr std::uint64_t kFrame = ',';
  constexpr int kHeaderBytes = 13;
  constexpr int kFrameHeaderBytes = 10;

  const ByteReader file(bytes, std::endian::little);
  std::uint64_t offset = kHeaderBytes + gif_palette_bytes(file.at(10, 1));
  bool after_frame = false;
  for (std::uint64_t kind = file.at(offset, 1); kind == kExtension || kind == kFrame;
       kind = file.at(offset, 1)) {
    after_frame = kind == kFrame;
    offset += after_frame ? kFrameHeaderBytes + gif_palette_bytes(file.at(offset + 9, 1)) + 1 : 2;
    // Pieces that each start with their length, up to an empty one.
    while (const std::uint64_t length = file.at(offset++, 1)) offset += length;
  }
  if (!file.holds(offset, after_frame ? 0 : 1)) fail_damaged(ImageFormat::gif, "it ends too soon");
}

/// Empty if the image lacks it.
std::string_view blob_in_header(VipsImage* image, const char* name) {
  const void* data = nullptr;
  std::size_t size = 0;
  if (vips_image_get_typeof(image, name) != 0) vips_image_get_blob(image, name, &data, &size);
  return {static_cast<const char*>(data), size};
}

class VipsDecoder final : public ImageDecoder {
 public:
  VipsDecoder(std::string_view bytes, ImageFormat format) : bytes_(bytes), format_(format) {
    if (format == ImageFormat::gif) check_gif_blocks(bytes);
    if (format == ImageFormat::png) {
      png_ = read_png_metadata(bytes);
    } else if (const auto image = load(bytes, 0);
               vips_image_get_typeof(image.get(), VIPS_META_N_PAGES) != 0) {
      // vips_image_get_n_pages gives 1 for 10,000 or more.
      vips_image_get_int(image.get(), VIPS_META_N_PAGES, &frames_);
    }
  }

  int pages() const override { return std::max(1, frames_); }

  PageHeader header(int page) const override {
    const std::optional<std::string> leaner = leaner_png(0);
    const VipsPointer<VipsImage> image = load(leaner ? *leaner : bytes_, page);
    const bool is_png = format_ == ImageFormat::png;
    return {{image->Xsize, image->Ysize},
            stated_orientation(exif_orientation(blob_in_header(image.get(), VIPS_META_EXIF_NAME)),
                               is_png ? png_.xmp : blob_in_header(image.get(), VIPS_META_XMP_NAME)),
            image->Xres,
            image->Yres,
            25.4};
  }

  /// Pulls strips through the loader on this thread, so that no second copy of the image is held.
  void read(int page, Flattener& out) const override {
    constexpr int kStripRows = 16;
    const std::optional<std::string> leaner = leaner_png(1);
    const VipsPointer<VipsImage> image = load(leaner ? *leaner : bytes_, page);
    out.start({image->Xsize, image->Ysize},
              {.model = image->Bands < 3 ? ColourModel::grey : ColourModel::rgb,
               .alpha = image->Bands % 2 == 0 ? Alpha::straight : Alpha::none,
               .sixteen_bit = image->BandFmt == VIPS_FORMAT_USHORT},
              {blob_in_header(image.get(), VIPS_META_ICC_NAME), png_.cicp});

    const VipsPointer<VipsRegion> region(vips_region_new(image.get()));
    for (int top = 0; top < image->Ysize; top += kStripRows) {
      const VipsRect strip{0, top, image->Xsize, std::min(kStripRows, image->Ysize - top)};
      if (!region || vips_region_prepare(region.get(), &strip) != 0) throw_failure();
      for (int y = top; y < top + strip.height; ++y) out.add_row(VIPS_REGION_ADDR(region.get(), 0, y));
    }
  }

 private:
  std::optional<std::string> leaner_png(int profiles) const {
    return format_ == ImageFormat::png ? without_compressed_png_notes(bytes_, profiles) : std::nullopt;
  }

  /// Reads the header. `file` must outlive the image.
  VipsPointer<VipsImage> load(std::string_view file, int page) const {
    begin_vips_call();
    const std::string loader = fmt::format("{}load_buffer", format_name(format_));
    if (vips_type_find("VipsOperation", loader.c_str()) == 0) {
      fail("the installed libvips cannot read {} files: it lacks {}", format_name(format_), loader);
    }
    const Owned<VipsArea, vips_area_unref> blob(VIPS_AREA(vips_blob_new(nullptr, file.data(), file.size())));
    VipsImage* loaded = nullptr;
    errno = 0;
    // Sequential access streams rows, and never spills to a temporary file. A null name ends the options.
    if (vips_call(loader.c_str(), blob.get(), &loaded, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                  VIPS_FAIL_ON_TRUNCATED, page > 0 ? "page" : nullptr, page, nullptr) != 0) {
      throw_failure();
    }
    VipsPointer<VipsImage> image(loaded);
    require_decodable_size(image->Xsize, image->Ysize);
    return image;
  }

  [[noreturn]] void throw_failure() const {
    if (errno == ENOMEM) throw std::bad_alloc();
    fail_damaged(format_, last_vips_warning());
  }

  std::string_view bytes_;
  ImageFormat format_;
  PngMetadata png_;
  int frames_ = 1;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_with_vips(std::string_view bytes, ImageFormat format) {
  return std::make_unique<VipsDecoder>(bytes, format);
}

}  // namespace fovea
