#include "documents/source/document.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "documents/source/poppler.h"
#include "documents/source/tiff_pixels.h"
#include "fovea/io.h"

namespace fovea::documents {
namespace {

using namespace std::string_view_literals;

/// A PDF's signature may lie anywhere in them.
constexpr std::size_t kSignatureBytes = 1024;

/// Decided here, so that a stray film or archive is never read into memory.
bool is_picture_file(std::string_view bytes) {
  const auto has = [&](std::size_t offset, std::string_view text) {
    return bytes.substr(std::min(offset, bytes.size())).starts_with(text);
  };
  constexpr std::array kStarts = {"\xFF\xD8\xFF"sv, "\x89PNG"sv, "GIF87a"sv, "GIF89a"sv,
                                  "II*\0"sv,        "MM\0*"sv,   "II+\0"sv,  "MM\0+"sv};
  constexpr std::array kHeifBrands = {"hei"sv, "hev"sv, "mif1"sv, "avif"sv, "avis"sv};
  const auto has_brand = [&](std::string_view brand) {
    return bytes.substr(0, 64).find(brand) != bytes.npos;
  };
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return has(0, start); }) ||
         (has(0, "RIFF") && has(8, "WEBP")) || (has(0, "BM") && has(15, "\0\0\0"sv)) ||
         (has(4, "ftyp") && std::ranges::any_of(kHeifBrands, has_brand));
}

void require_picture_file(std::string_view bytes) {
  if (bytes.empty()) throw Error("the file is empty");
  if (!is_picture_file(bytes)) throw Error("not a PDF or a picture");
}

/// Puts `name` before any error of `work` that lacks it.
template <typename Work>
auto in_document(const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(name + ": ")) throw;
    fail("{}: {}", name, error.what());
  }
}

void require_renderable(int number, int pages, int side) {
  constexpr int kLongestSide = 16384;
  if (number < 1 || number > pages) fail("there is no page {}; the file has {}", number, pages);
  if (side < 1 || side > kLongestSide) fail("a page cannot be {} pixels long", side);
}

class PdfDocument final : public Document {
 public:
  PdfDocument(OpenFile file, std::string name, const OpenOptions& options, const std::stop_token& stop)
      : name_(std::move(name)), poppler_(std::move(file), options), pages_(poppler_.count_pages(stop)) {}

  int pages() const override { return pages_; }

  RgbImage render(int number, int side, const std::stop_token& stop) const override {
    return in_document(name_, [&] {
      require_renderable(number, pages_, side);
      return poppler_.render(number, side, stop);
    });
  }

  std::string text_layer(int number, const std::stop_token& stop) const override {
    try {
      return number < 1 || number > pages_ ? "" : poppler_.text(number, stop);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      return {};  // The page can be read without it.
    }
  }

 private:
  std::string name_;
  Poppler poppler_;
  int pages_;
};

/// A picture over twice as long as it is wide, such as a receipt, keeps the area of one that is just so.
RgbImage fitted_as_page(RgbImage picture, int side) {
  constexpr double kMostStretch = 3;
  const auto [shorter, longer] = std::minmax({picture.size.width, picture.size.height});
  const double stretch = std::clamp(std::sqrt(longer / (2.0 * shorter)), 1.0, kMostStretch);
  return fit_within(std::move(picture), static_cast<int>(side * stretch));
}

class PictureDocument final : public Document {
 public:
  PictureDocument(const std::string& bytes, std::string name)
      : image_(Image::from_bytes(bytes, std::move(name))) {
    if (image_.info().format == "tiff") pixel_shapes_ = tiff_pixel_shapes(bytes, image_.info().pages);
  }

  int pages() const override { return static_cast<int>(pixel_shapes_.size()); }

  RgbImage render(int number, int side, const std::stop_token& stop) const override {
    return in_document(image_.name(), [&] {
      require_renderable(number, pages(), side);
      RgbImage page = fitted_as_page(image_.decode_page(number - 1, stop), side);
      const Size fitted = page.size;
      page = with_square_pixels(std::move(page), pixel_shapes_[number - 1]);
      return page.size == fitted ? std::move(page) : fitted_as_page(std::move(page), side);
    });
  }

  std::string text_layer(int, const std::stop_token&) const override { return {}; }

 private:
  Image image_;
  std::vector<double> pixel_shapes_ = {1};  ///< one for each page
};

}  // namespace

std::shared_ptr<const Document> Document::open(const std::filesystem::path& path, const OpenOptions& options,
                                               const std::stop_token& stop) {
  return in_document(path.string(), [&]() -> std::shared_ptr<const Document> {
    OpenFile file = OpenFile::regular(path);
    const std::string start = file.first_bytes(kSignatureBytes);
    if (is_pdf(start)) return std::make_shared<PdfDocument>(std::move(file), path.string(), options, stop);
    require_picture_file(start);
    return std::make_shared<PictureDocument>(file.first_bytes(file.size()), path.string());
  });
}

std::shared_ptr<const Document> Document::from_bytes(std::string bytes, std::string name,
                                                     const OpenOptions& options,
                                                     const std::stop_token& stop) {
  return in_document(name, [&]() -> std::shared_ptr<const Document> {
    if (is_pdf(bytes)) return std::make_shared<PdfDocument>(OpenFile::holding(bytes), name, options, stop);
    require_picture_file(bytes);
    return std::make_shared<PictureDocument>(bytes, name);
  });
}

bool is_document(std::string_view bytes) {
  return is_pdf(bytes) || is_picture_file(bytes);
}

bool is_pdf(std::string_view bytes) {
  // An archive that stores a PDF has the signature too, but after a header with zeros in it.
  const std::string_view start = bytes.substr(0, kSignatureBytes);
  return start.find("%PDF-") < start.find('\0') && !is_picture_file(start);
}

}  // namespace fovea::documents
