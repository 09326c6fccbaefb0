#include "image/image_file.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "image/decoder.h"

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

}  // namespace

ImageFile::ImageFile(std::string bytes)
    : bytes_(std::move(bytes)),
      size_(bytes_.size()),
      read_(reader_of_own_bytes()),
      format_(recognise_format(bytes_)),
      decoder_(open()) {}

ImageFile::ImageFile(ReadBytes read, std::uint64_t size)
    : size_(size), read_(std::move(read)), format_(recognise_format(read_(0, kSignatureBytes))) {
  if (format_ != ImageFormat::tiff) {
    bytes_ = read_(0, size);
    read_ = reader_of_own_bytes();
  }
  decoder_ = open();
}

ReadBytes ImageFile::reader_of_own_bytes() const {
  return [this](std::uint64_t offset, std::size_t count) {
    return offset < bytes_.size() ? bytes_.substr(offset, count) : std::string();
  };
}

std::unique_ptr<ImageDecoder> ImageFile::open() const {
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

Size ImageFile::size(int page) const {
  const PageHeader header = decoder_->header(page);
  return upright_size(square_size(header), header.orientation);
}

RgbImage ImageFile::decode(int page, const std::stop_token& stop) const {
  const PageHeader header = decoder_->header(page);
  const Size square = square_size(header);
  RgbImage pixels = Flattener::flatten([&](Flattener& out) { decoder_->read(page, out); }, stop);
  pixels = stretch_by_repeating(std::move(pixels), square);
  return reorient(std::move(pixels), header.orientation);
}

std::string ImageFile::digest() const {
  constexpr std::size_t kPiece = 1 << 16;
  const std::lock_guard lock(digest_mutex_);
  if (!digest_.empty()) return digest_;
  Hasher hasher;
  for (std::uint64_t offset = 0; offset < size_; offset += kPiece) hasher.add(read_(offset, kPiece));
  return digest_ = hasher.finish();
}

}  // namespace fovea
