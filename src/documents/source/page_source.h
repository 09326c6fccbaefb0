#pragma once

#include "base/named_file.h"
#include "fovea/documents/document.h"
#include "fovea/types/image.h"
#include "image/embeddable.h"

namespace fovea::documents {

struct PagePicture {
  ImageInfo info;
  EmbeddableImage image;
};

/// The part of a Document that depends on its format. Page numbers are valid, and errors omit the file's
/// name.
class PageSource {
 public:
  virtual ~PageSource() = default;

  virtual int pages() const = 0;
  virtual RenderedPage draw(int number, int side, const std::stop_token& stop) const = 0;
  virtual std::string read_text(int /*number*/, const std::stop_token& /*stop*/) const { return {}; }
  virtual std::optional<PageLayer> read_layer(int /*number*/, const std::stop_token& /*stop*/) const {
    return {};
  }

  /// The page at its full size. Nothing if it is a PDF's.
  virtual std::optional<PagePicture> picture(int /*number*/, const std::stop_token& /*stop*/) const {
    return std::nullopt;
  }
  /// Has fovea-pdf append a PDF to `plan`, which is its pdf::kPlanFile.
  virtual void write_searchable(const FileDescriptor& plan, const std::stop_token& stop) const = 0;
};

void write_planned_pictures(const FileDescriptor& plan, int pages, const std::stop_token& stop);

std::shared_ptr<const PageSource> open_pdf(FileDescriptor file, const OpenOptions& options,
                                           const std::stop_token& stop);
std::shared_ptr<const PageSource> open_picture(Image image);

}  // namespace fovea::documents
