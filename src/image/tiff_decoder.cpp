#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "image/decoder.h"
#include "image/format.h"
#include "image/layout.h"
#include "image/tiff_directory.h"
#include "image/tiff_samples.h"

namespace fovea {
namespace {

Size tiff_size(const TiffDirectory& page) {
  constexpr int kMostPixelBytes = 16;  // a file may claim 65,535 samples for each pixel
  const std::uint32_t width = page.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH).value_or(0);
  const std::uint32_t height = page.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH).value_or(0);
  if (width == 0 || height == 0) fail_damaged(ImageFormat::tiff, "it has no pixels");
  require_decodable_size(width, height);
  const long long bytes =
      1LL * page.short_tag(TIFFTAG_SAMPLESPERPIXEL, 1) * ((page.short_tag(TIFFTAG_BITSPERSAMPLE, 1) + 7) / 8);
  if (bytes > kMostPixelBytes) {
    fail("the image is too large: a pixel takes {} bytes, more than {}", bytes, kMostPixelBytes);
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

/// The size of a tile or a strip.
Size tiff_block_size(const TiffDirectory& page, Size size) {
  if (TIFFIsTiled(page.handle()) == 0) {
    const std::uint32_t rows = page.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP).value_or(UINT32_MAX);
    return {size.width, static_cast<int>(std::clamp<std::uint32_t>(rows, 1, size.height))};
  }
  constexpr long long kSmallImagePixels = 4096 * 4096;
  const long long width = page.tag<std::uint32_t>(TIFFTAG_TILEWIDTH).value_or(0);
  const long long height = page.tag<std::uint32_t>(TIFFTAG_TILELENGTH).value_or(0);
  // A row of tiles is held at once, so it may not dwarf the image.
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxImageSide ||
      (size.width + width - 1) / width * width * height >
          std::max(kSmallImagePixels, 4LL * size.width * size.height)) {
    fail_damaged(ImageFormat::tiff, "its tiles do not suit its size");
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

/// Zeroed, in case a codec leaves a part unwritten. Unlike a vector, it takes memory only as it is written.
template <typename Value>
Owned<Value, std::free> untouched_zeros(std::size_t count) {
  Owned<Value, std::free> zeros(static_cast<Value*>(std::calloc(count, sizeof(Value))));
  if (!zeros) throw std::bad_alloc();
  return zeros;
}

/// Reads a page one band at a time: a row of tiles or a strip, in every plane.
class TiffPageReader {
 public:
  explicit TiffPageReader(const TiffDirectory& page)
      : page_(page),
        tiff_(page.handle()),
        size_(tiff_size(page)),
        block_(tiff_block_size(page, size_)),
        compression_(page.short_tag(TIFFTAG_COMPRESSION, COMPRESSION_NONE)),
        space_{page.bytes_tag(TIFFTAG_ICCPROFILE)} {}

  void read(Flattener& out) {
    const bool is_jpeg = compression_ == COMPRESSION_JPEG || compression_ == COMPRESSION_OJPEG;
    const int bits = page_.short_tag(TIFFTAG_BITSPERSAMPLE, 1);
    if (TIFFIsCODECConfigured(compression_) == 0 || (is_jpeg && bits != 8)) {
      fail("a TIFF file with compression {} and {}-bit samples is not supported", compression_, bits);
    }
    const bool has_colours = page_.short_tag(TIFFTAG_SAMPLESPERPIXEL, 1) >= kChannels;
    int photometric =
        page_.short_tag(TIFFTAG_PHOTOMETRIC, has_colours ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISWHITE);
    if (photometric == PHOTOMETRIC_YCBCR && !has_colours) photometric = PHOTOMETRIC_MINISBLACK;

    if (photometric == PHOTOMETRIC_YCBCR || photometric == PHOTOMETRIC_LOGLUV ||
        photometric == PHOTOMETRIC_LOGL) {
      read_converted(out);
    } else {
      read_samples(TiffSamples(page_, photometric), out);
    }
  }

 private:
  /// A Group 3 fax recovers at the next line, and often has to. Any other codec loses the rest of the strip.
  void check_decoded(bool succeeded) const {
    const bool recovers = compression_ == COMPRESSION_CCITTFAX3 || compression_ == COMPRESSION_CCITTRLE;
    page_.check(succeeded && (recovers || !page_.has_error()));
  }

  /// Lets libtiff convert to RGB. That suits only these kinds: it mistreats alpha, spare channels and depth.
  void read_converted(Flattener& out) const {
    std::array<char, 1024> reason{};
    TIFFRGBAImage converter{};
    if (TIFFRGBAImageBegin(&converter, tiff_, 1, reason.data()) == 0) {
      fail("this kind of TIFF file is not supported ({})", printable_detail(reason.data()));
    }
    const Owned<TIFFRGBAImage, TIFFRGBAImageEnd> owner(&converter);
    converter.req_orientation = converter.orientation;  // as stored

    out.start(size_, {}, space_);
    const auto band = untouched_zeros<std::uint32_t>(std::size_t{1} * size_.width * block_.height);
    std::vector<std::uint8_t> row(row_bytes(size_.width));
    for (int top = 0; top < size_.height; top += block_.height) {
      const int rows = std::min(block_.height, size_.height - top);
      converter.row_offset = top;
      check_decoded(TIFFRGBAImageGet(&converter, band.get(), size_.width, rows) != 0);
      const std::uint32_t* pixel = band.get();
      for (int y = 0; y < rows; ++y) {
        for (std::size_t at = 0; at < row.size(); at += kChannels, ++pixel) {
          row[at] = TIFFGetR(*pixel);
          row[at + 1] = TIFFGetG(*pixel);
          row[at + 2] = TIFFGetB(*pixel);
        }
        out.add_row(row.data());
      }
    }
  }

  void read_samples(const TiffSamples& samples, Flattener& out) {
    constexpr int kTallStripRows = 128;
    const bool is_tiled = TIFFIsTiled(tiff_) != 0;
    const int planes = samples.planes();
    // A page in one strip would otherwise be held twice. JBIG decodes only whole strips.
    const bool by_scanline =
        !is_tiled && planes == 1 && block_.height > kTallStripRows && compression_ != COMPRESSION_JBIG;
    if (by_scanline) block_.height = 1;

    const tmsize_t stride = is_tiled ? TIFFTileRowSize(tiff_) : TIFFScanlineSize(tiff_);
    page_.check(stride > 0);
    const tmsize_t block_bytes = stride * block_.height;
    const int across = (size_.width + block_.width - 1) / block_.width;
    const auto band = untouched_zeros<std::uint8_t>(block_bytes * across * planes);
    const auto block = [&](int column, int plane) {
      return band.get() + (column * planes + plane) * block_bytes;
    };
    const auto read_block = [&](int column, int top, int plane) -> tmsize_t {
      std::uint8_t* to = block(column, plane);
      if (by_scanline) return TIFFReadScanline(tiff_, to, top, 0);
      if (!is_tiled) return TIFFReadEncodedStrip(tiff_, TIFFComputeStrip(tiff_, top, plane), to, block_bytes);
      return TIFFReadEncodedTile(tiff_, TIFFComputeTile(tiff_, column * block_.width, top, 0, plane), to,
                                 block_bytes);
    };

    out.start(size_, samples.layout(), space_);
    std::vector<std::uint8_t> row(std::size_t{1} * size_.width * samples.pixel_bytes());
    std::vector<const std::uint8_t*> stored(planes);
    for (int top = 0; top < size_.height; top += block_.height) {
      for (int i = 0; i < across * planes; ++i) check_decoded(read_block(i / planes, top, i % planes) >= 0);
      for (int y = 0; y < std::min(block_.height, size_.height - top); ++y) {
        for (int column = 0, left = 0; column < across; ++column, left += block_.width) {
          for (int plane = 0; plane < planes; ++plane) stored[plane] = block(column, plane) + y * stride;
          samples.unpack(stored, std::min(block_.width, size_.width - left),
                         &row[std::size_t{1} * left * samples.pixel_bytes()]);
        }
        out.add_row(row.data());
      }
    }
  }

  const TiffDirectory& page_;
  TIFF* tiff_;
  Size size_;
  Size block_;
  int compression_;
  ColourSpace space_;
};

class TiffDecoder final : public ImageDecoder {
 public:
  TiffDecoder(ReadBytes read, std::uint64_t size)
      : read_(std::move(read)), size_(size), directories_(find_tiff_pages(read_, size)) {}

  int pages() const override { return static_cast<int>(directories_.size()); }

  PageHeader header(int page) const override {
    const TiffDirectory tags(read_, size_, directories_[page]);
    const int unit = tags.short_tag(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    return {
        tiff_size(tags),
        stated_orientation(tags.tag<std::uint16_t>(TIFFTAG_ORIENTATION), tags.bytes_tag(TIFFTAG_XMLPACKET)),
        tags.tag<float>(TIFFTAG_XRESOLUTION).value_or(0), tags.tag<float>(TIFFTAG_YRESOLUTION).value_or(0),
        unit == RESUNIT_INCH         ? 1
        : unit == RESUNIT_CENTIMETER ? 2.54
                                     : 0};
  }

  void read(int page, Flattener& out) const override {
    const TiffDirectory directory(read_, size_, directories_[page]);
    TiffPageReader(directory).read(out);
  }

 private:
  ReadBytes read_;
  std::uint64_t size_;
  std::vector<std::uint64_t> directories_;
};

}  // namespace

std::unique_ptr<ImageDecoder> open_tiff(ReadBytes read, std::uint64_t size) {
  return std::make_unique<TiffDecoder>(std::move(read), size);
}

}  // namespace fovea
