#include "fovea/types/image.h"

#include <mutex>

#include "base/error.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "image/decode.h"
#include "image/format.h"

namespace fovea {

/// A file's bytes, or else pixels.
struct Image::Source {
  Source(std::string label, ImageInfo header, std::string file, RgbImage decoded)
      : name(std::move(label)), info(std::move(header)), bytes(std::move(file)), pixels(std::move(decoded)) {}

  std::string name;
  ImageInfo info;
  std::string bytes;
  RgbImage pixels;

  mutable std::mutex digest_mutex;
  mutable std::string digest;  ///< empty until it is first asked for
};

Image Image::from_file(const std::filesystem::path& path) {
  return from_bytes(read_file(path), path.string());
}

Image Image::from_bytes(std::string bytes, std::string name) {
  ImageInfo info = probe_image(bytes, name);
  return Image(std::make_shared<Source>(std::move(name), std::move(info), std::move(bytes), RgbImage()));
}

Image Image::from_reader(ReadBytes read, std::uint64_t size, std::string name) {
  return from_bytes(read(0, size), std::move(name));
}

bool Image::is_picture(std::string_view start) {
  return starts_like_picture(start);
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
  return Image(std::make_shared<Source>(std::move(name), ImageInfo{"rgb", size}, "", std::move(pixels)));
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
  return info().format == "gif" || info().format == "webp" ? 1 : info().pages;
}

Image Image::page(int index) const {
  return from_pixels(decode_page(index), name()).with_budget(budget_);
}

RgbImage Image::decode(const std::stop_token& stop) const {
  return decode_page(0, stop);
}

RgbImage Image::decode_page(int page, const std::stop_token& stop) const {
  if (!source_->bytes.empty()) return decode_image(source_->bytes, source_->name, page, stop);
  if (page != 0) fail("{}: there is no page {}; the picture has 1", name(), page + 1LL);
  return source_->pixels;
}

std::string Image::digest() const {
  const std::lock_guard lock(source_->digest_mutex);
  if (!source_->digest.empty()) return source_->digest;
  return source_->digest =
             Hasher()
                 .add(fmt::format("{} {}x{};", info().format, info().size.width, info().size.height))
                 .add(source_->bytes)
                 .add(source_->pixels.pixels.data(), source_->pixels.pixels.size())
                 .finish();
}

}  // namespace fovea
