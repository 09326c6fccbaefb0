#include "fovea/types/image.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/error_context.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "image/decoder.h"
#include "image/format.h"

namespace fovea {
namespace {

/// The stored size, with one side stretched until the pixels are square: a standard fax has 204 by 98 dpi.
Size square_size(const PageHeader& header) {
  const auto [finer, coarser] = std::pair{std::max(header.x_resolution, header.y_resolution),
                                          std::min(header.x_resolution, header.y_resolution)};
  const double stretch = finer / coarser;
  // A fine fax, at 204 by 196, is near enough: repeating a few of its rows would only dent the letters. No
  // fax goes beyond 408 by 98, so more than that is a mistake in the file.
  if (!(coarser > 0 && stretch >= 1.1 && stretch < 5)) return header.size;
  Size size = header.size;
  int& side = header.x_resolution > header.y_resolution ? size.height : size.width;
  side = static_cast<int>(std::lround(side * stretch));
  require_decodable_size(size.width, size.height);
  return size;
}

void require_page(const Image& image, int page) {
  if (page < 0 || page >= image.info().pages) {
    fail("{}: there is no page {}; the file has {}", image.name(), page + 1LL, image.info().pages);
  }
}

}  // namespace

/// An image file whose format is known, with its pages as a viewer shows them. Any thread may use it.
class ImageFile {
 public:
  explicit ImageFile(std::string bytes)
      : bytes_(std::move(bytes)),
        size_(bytes_.size()),
        read_(reader_of_own_bytes()),
        format_(recognise_format(bytes_)),
        decoder_(open()) {}

  ImageFile(ReadBytes read, std::uint64_t size)
      : size_(size), read_(std::move(read)), format_(recognise_format(read_(0, kSignatureBytes))) {
    if (format_ != ImageFormat::tiff) {
      bytes_ = read_(0, size);
      read_ = reader_of_own_bytes();
    }
    decoder_ = open();
  }

  std::string bytes() const { return read_(0, size_); }
  /// Pages or frames.
  int pages() const { return decoder_->pages(); }

  /// Of `count` pages from `first` on. Reads that page's header only.
  ImageInfo info(int first, int count) const {
    const PageHeader header = decoder_->header(first);
    return {std::string(format_name(format_)), upright_size(square_size(header), header.orientation), count,
            std::max(header.x_resolution, header.y_resolution) * header.units_per_inch};
  }

  RgbImage decode(int page, const std::stop_token& stop) const {
    const PageHeader header = decoder_->header(page);
    const Size square = square_size(header);
    RgbImage pixels = Flattener::flatten([&](Flattener& out) { decoder_->read(page, out); }, stop);
    pixels = stretch_by_repeating(std::move(pixels), square);
    return reorient(std::move(pixels), header.orientation);
  }

  /// A SHA-256 of the whole file, which is computed once.
  std::string digest() const {
    constexpr std::size_t kPiece = 1 << 16;
    const std::lock_guard lock(digest_mutex_);
    if (!digest_.empty()) return digest_;
    Hasher hasher;
    for (std::uint64_t offset = 0; offset < size_; offset += kPiece) hasher.add(read_(offset, kPiece));
    return digest_ = hasher.finish();
  }

 private:
  ReadBytes reader_of_own_bytes() const {
    return [this](std::uint64_t offset, std::size_t count) {
      return offset < bytes_.size() ? bytes_.substr(offset, count) : std::string();
    };
  }

  std::unique_ptr<ImageDecoder> open() const {
    switch (format_) {
      case ImageFormat::jpeg:
        return open_jpeg(bytes_);
      case ImageFormat::tiff:
        return open_tiff(read_, size_);
      case ImageFormat::bmp:
        return open_bmp(bytes_);
      case ImageFormat::heic:
      case ImageFormat::avif:
        return open_heif(bytes_, format_);
      default:
        return open_with_vips(bytes_, format_);
    }
  }

  std::string bytes_;  ///< empty for a TIFF that is read as needed
  std::uint64_t size_;
  ReadBytes read_;
  ImageFormat format_;
  std::unique_ptr<ImageDecoder> decoder_;

  mutable std::mutex digest_mutex_;
  mutable std::string digest_;
};

/// Some of a file's pages, or else pixels.
struct Image::Source {
  Source(std::string label, std::shared_ptr<const ImageFile> opened, int first, int pages)
      : name(std::move(label)),
        info(opened->info(first, pages)),
        file(std::move(opened)),
        first_page(first) {}
  Source(std::string label, const std::shared_ptr<const ImageFile>& opened)
      : Source(std::move(label), opened, 0, opened->pages()) {}
  Source(std::string label, RgbImage decoded)
      : name(std::move(label)), info{"rgb", decoded.size}, pixels(std::move(decoded)) {}

  std::string name;
  ImageInfo info;
  std::shared_ptr<const ImageFile> file;
  int first_page = 0;
  RgbImage pixels;

  mutable std::mutex digest_mutex;
  mutable std::string digest;  ///< empty until it is first asked for
};

Image Image::from_file(const std::filesystem::path& path) {
  return from_bytes(read_file(path), path.string());
}

Image Image::from_bytes(std::string bytes, std::string name) {
  return naming_errors(name, [&] {
    return Image(std::make_shared<Source>(name, std::make_shared<ImageFile>(std::move(bytes))));
  });
}

Image Image::from_reader(ReadBytes read, std::uint64_t size, std::string name) {
  return naming_errors(name, [&] {
    return Image(std::make_shared<Source>(name, std::make_shared<ImageFile>(std::move(read), size)));
  });
}

Image Image::from_pixels(RgbImage pixels, std::string name) {
  const Size size = pixels.size;
  const long long count = static_cast<long long>(size.width) * size.height;
  if (size.width < 1 || size.height < 1 || count > kMaxImagePixels) {
    fail("{}: an image cannot be {}x{} pixels", name, size.width, size.height);
  }
  if (std::ssize(pixels.pixels) != 3 * count) {
    fail("{}: {}x{} RGB pixels take {} bytes, not {}", name, size.width, size.height, 3 * count,
         pixels.pixels.size());
  }
  return Image(std::make_shared<Source>(std::move(name), std::move(pixels)));
}

bool Image::is_picture(std::string_view start) {
  return starts_like_picture(start);
}

const std::string& Image::name() const {
  return source_->name;
}

const ImageInfo& Image::info() const {
  return source_->info;
}

Image Image::with_budget(const ImageBudget& budget) const {
  Image image = *this;
  image.budget_ = budget;
  return image;
}

int Image::page_count() const {
  const bool has_frames = info().format == "gif" || info().format == "webp";
  return has_frames ? 1 : info().pages;
}

Image Image::page(int index) const {
  require_page(*this, index);
  if (info().pages == 1) return *this;
  return naming_errors(name(), [&] {
    return Image(std::make_shared<Source>(name(), source_->file, index, 1)).with_budget(budget_);
  });
}

RgbImage Image::decode(const std::stop_token& stop) const {
  return decode_page(0, stop);
}

RgbImage Image::decode_page(int page, const std::stop_token& stop) const {
  require_page(*this, page);
  if (!source_->file) return source_->pixels;
  return naming_errors(name(), [&] { return source_->file->decode(source_->first_page + page, stop); });
}

std::string Image::file_bytes() const {
  return source_->file ? source_->file->bytes() : "";
}

std::string Image::digest() const {
  const std::lock_guard lock(source_->digest_mutex);
  if (!source_->digest.empty()) return source_->digest;
  return source_->digest = Hasher()
                               .add(fmt::format("{} {}x{} {};", info().format, info().size.width,
                                                info().size.height, source_->first_page))
                               .add(source_->file ? source_->file->digest() : "")
                               .add(source_->pixels.pixels.data(), source_->pixels.pixels.size())
                               .finish();
}

}  // namespace fovea
