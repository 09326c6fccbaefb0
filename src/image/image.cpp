#include "fovea/types/image.h"

#include <mutex>

#include "base/error_context.h"
#include "base/hash.h"
#include "base/mapped_file.h"
#include "image/image_file.h"

namespace fovea {
namespace {

void require_page(const Image& image, int page) {
  if (page < 0 || page >= image.info().pages) {
    fail("{}: there is no page {}; the file has {}", image.name(), page + 1LL, image.info().pages);
  }
}

}  // namespace

/// Some of a file's pages, or else pixels.
struct Image::Source {
  Source(std::string label, std::shared_ptr<const ImageFile> opened, int first, int pages)
      : name(std::move(label)),
        info{std::string(format_name(opened->format())), opened->size(first), pages},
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
