#pragma once

#include <string>
#include <variant>
#include <vector>

#include "cli/reporter.h"
#include "fovea/documents/document.h"
#include "fovea/model.h"

namespace fovea::cli {

/// It is rendered only once the model is loaded, at that model's size.
struct AttachedPdf {
  std::string name;
  documents::Document document;
  std::vector<int> pages;
};

using Attachment = std::variant<Image, AttachedPdf, Video>;

/// Opens a picture, a video or a PDF from a file, a URL or standard input. `pages` picks those of a PDF.
Attachment open_attachment(const std::string& source, const documents::PageRanges& pages, Reporter& reporter);

/// The pictures and videos, with each PDF's pages in its place.
std::vector<Part> parts_of(const std::vector<Attachment>& attachments, const Model& model,
                           Reporter& reporter);

}  // namespace fovea::cli
