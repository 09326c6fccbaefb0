#include "fovea/documents/document.h"

#include <algorithm>
#include <cmath>

#include "base/error_context.h"
#include "base/gate.h"
#include "base/signature.h"
#include "documents/source/page_source.h"
#include "fovea/io.h"

namespace fovea::documents {
namespace {

/// A picture over twice as long as it is wide, such as a receipt or a scrolling screenshot, is read in
/// pieces, so it may be half a page wide.
RgbImage fitted_as_page(RgbImage picture, int side) {
  constexpr double kMostStretch = 8;
  const auto [shorter, longer] = std::minmax({picture.size.width, picture.size.height});
  const double stretch = std::clamp(longer / (2.0 * shorter), 1.0, kMostStretch);
  return fit_within(std::move(picture), static_cast<int>(side * stretch));
}

/// A photo takes hundreds of megabytes until it has been scaled down, and many pages are in flight.
Gate& picture_decoding() {
  static Gate gate(2);
  return gate;
}

class PictureDocument final : public PageSource {
 public:
  explicit PictureDocument(Image image) : image_(std::move(image)) {}

  int pages() const override { return image_.page_count(); }

 private:
  RenderedPage draw(int number, int side, const std::stop_token& stop) const override {
    const Gate::Permit permit(picture_decoding(), stop);
    return {.pixels = fitted_as_page(image_.decode_page(number - 1, stop), side)};
  }

  std::optional<PagePicture> picture(int number, const std::stop_token& stop) const override {
    const Gate::Permit permit(picture_decoding(), stop);
    const Image page = image_.page(number - 1);
    std::optional<EmbeddableImage> jpeg;
    if (page.info().format == "jpeg") jpeg = embeddable_jpeg(page.file_bytes());
    return PagePicture{page.info(), jpeg ? std::move(*jpeg) : embeddable_pixels(page.decode(stop))};
  }

  void write_searchable(const FileDescriptor& plan, const std::stop_token& stop) const override {
    write_planned_pictures(plan, pages(), stop);
  }

  Image image_;
};

/// Looks only at the file's start, so that a video or an archive is never read into memory.
void require_picture_file(std::string_view bytes) {
  if (bytes.empty()) throw Error("the file is empty");
  if (!Image::is_picture(bytes)) throw Error("not a PDF or a picture");
}

void require_page(int number, int pages) {
  if (number < 1 || number > pages) fail("there is no page {}; the file has {}", number, pages);
}

/// For what a page can be read without.
template <typename Work>
auto empty_on_error(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Document Document::open(const std::filesystem::path& path, const OpenOptions& options,
                        const std::stop_token& stop) {
  return naming_errors(path.string(), [&] {
    const auto file = std::make_shared<NamedFile>(open_regular_file(path));
    const std::string start = file->read(0, kSignatureBytes);
    if (is_pdf(start)) return Document(path, open_pdf(std::move(file->descriptor), options, stop));
    require_picture_file(start);
    const auto read = [file](std::uint64_t offset, std::size_t count) { return file->read(offset, count); };
    return Document(path, open_picture(Image::from_reader(read, file->size(), path)));
  });
}

Document Document::from_bytes(std::string bytes, std::string name, const OpenOptions& options,
                              const std::stop_token& stop) {
  return naming_errors(name, [&] {
    if (is_pdf(bytes)) return Document(name, open_pdf(file_in_memory(bytes).descriptor, options, stop));
    require_picture_file(bytes);
    return Document(name, open_picture(Image::from_bytes(std::move(bytes), name)));
  });
}

int Document::pages() const {
  return source_->pages();
}

RenderedPage Document::page(int number, int side, const std::stop_token& stop) const {
  constexpr int kLongestSide = 16384;
  return naming_errors(name_, [&] {
    require_page(number, pages());
    if (side < 1 || side > kLongestSide) fail("a page cannot be {} pixels long", side);
    RenderedPage page = source_->draw(number, side, stop);
    page.number = number;
    return page;
  });
}

std::string Document::text_layer(int number, const std::stop_token& stop) const {
  return empty_on_error([&] {
    require_page(number, pages());
    return source_->read_text(number, stop);
  });
}

std::optional<PageLayer> Document::layer(int number, const std::stop_token& stop) const {
  return empty_on_error([&] {
    require_page(number, pages());
    return source_->read_layer(number, stop);
  });
}

bool is_pdf(std::string_view bytes) {
  // An archive that stores a PDF has the signature too, but after a header with zeros in it.
  const std::string_view start = bytes.substr(0, kSignatureBytes);
  return start.find("%PDF-") < start.find('\0') && !Image::is_picture(start);
}

std::shared_ptr<const PageSource> open_picture(Image image) {
  return std::make_shared<PictureDocument>(std::move(image));
}

}  // namespace fovea::documents
