#include "documents/source/document.h"

#include "base/error.h"
#include "documents/source/pdf_document.h"
#include "documents/source/picture_document.h"

namespace fovea::documents {
namespace {

/// A PDF's signature may lie anywhere in them.
constexpr std::size_t kSignatureBytes = 1024;

/// Decided from a file's start, so that a stray film or archive is never read into memory.
void require_picture_file(std::string_view bytes) {
  if (bytes.empty()) throw Error("the file is empty");
  if (!Image::is_picture(bytes)) throw Error("not a PDF or a picture");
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

void require_page(int number, int pages) {
  if (number < 1 || number > pages) fail("there is no page {}; the file has {}", number, pages);
}

}  // namespace

std::shared_ptr<const Document> Document::open(const std::filesystem::path& path, const OpenOptions& options,
                                               const std::stop_token& stop) {
  return in_document(path.string(), [&]() -> std::shared_ptr<const Document> {
    OpenFile file = OpenFile::regular(path);
    const std::string start = file.bytes_at(0, kSignatureBytes);
    if (is_pdf(start)) return open_pdf(std::move(file), path.string(), options, stop);
    require_picture_file(start);
    const auto shared = std::make_shared<OpenFile>(std::move(file));
    const auto read = [shared](std::uint64_t offset, std::size_t count) {
      return shared->bytes_at(offset, count);
    };
    return open_picture(Image::from_reader(read, shared->size(), path.string()));
  });
}

std::shared_ptr<const Document> Document::from_bytes(std::string bytes, std::string name,
                                                     const OpenOptions& options,
                                                     const std::stop_token& stop) {
  return in_document(name, [&]() -> std::shared_ptr<const Document> {
    if (is_pdf(bytes)) return open_pdf(OpenFile::holding(bytes), name, options, stop);
    require_picture_file(bytes);
    return open_picture(Image::from_bytes(std::move(bytes), name));
  });
}

RenderedPage Document::page(int number, int side, const std::stop_token& stop) const {
  constexpr int kLongestSide = 16384;
  return in_document(name_, [&] {
    require_page(number, pages());
    if (side < 1 || side > kLongestSide) fail("a page cannot be {} pixels long", side);
    RenderedPage page = draw(number, side, stop);
    page.number = number;
    return page;
  });
}

std::string Document::text_layer(int number, const std::stop_token& stop) const {
  try {
    require_page(number, pages());
    return read_text(number, stop);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    return {};  // The page can be read without it.
  }
}

std::vector<LayerWord> Document::words(int number, const std::stop_token& stop) const {
  return in_document(name_, [&] {
    require_page(number, pages());
    return read_words(number, stop);
  });
}

bool is_document(std::string_view bytes) {
  return is_pdf(bytes) || Image::is_picture(bytes);
}

bool is_pdf(std::string_view bytes) {
  // An archive that stores a PDF has the signature too, but after a header with zeros in it.
  const std::string_view start = bytes.substr(0, kSignatureBytes);
  return start.find("%PDF-") < start.find('\0') && !Image::is_picture(start);
}

}  // namespace fovea::documents
