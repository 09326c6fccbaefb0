#include "cli/attachments.h"

#include <fmt/core.h>

#include "base/error_context.h"
#include "base/strings.h"
#include "cli/files.h"
#include "cli/interrupt.h"
#include "cli/loading.h"
#include "cli/typed_paths.h"
#include "fovea/documents/page_images.h"

namespace fovea::cli {
namespace {

void add_pdf_pages(const AttachedPdf& pdf, const Model& model, std::int64_t& tokens, Reporter& reporter,
                   std::vector<Part>& images) {
  if (!model.info().reads_images)
    fail("{}: the model reads only text, not pages; fovea ocr turns a PDF into text", pdf.name);
  const InterruptWatch watch;
  const documents::PromptPages pages{
      .name = pdf.name,
      .numbers = pdf.pages,
      .render = [&](int number, int side) { return pdf.document.page(number, side, watch.token()); },
      .on_notice = [&](const std::string& line) { reporter.note(line); },
      .tokens = &tokens};
  try {
    documents::page_images(model, pages, [&](Image image) { images.emplace_back(std::move(image)); });
  } catch (const ContextExceeded& error) {
    fail("{}; choose some with --pages, lower --image-max-tokens, or read them all with fovea ocr",
         error.cause());
  }
  throw_if_stopped(watch.token());
}

}  // namespace

Attachment open_attachment(const std::string& source, const documents::PageRanges& pages,
                           Reporter& reporter) {
  std::optional<std::string> bytes = read_streamed(source);
  const bool is_pdf = bytes ? documents::is_pdf(*bytes) : is_pdf_file(source);
  const bool is_known = is_pdf || (bytes ? Image::is_picture(*bytes) : is_attachable(source));
  // What was meant as a clip, such as a playlist, is refused as one.
  if (is_video(source, bytes) || (!is_known && is_named_as_video(source)))
    return open_video(source, std::move(bytes));
  if (!is_pdf) return open_image(source, std::move(bytes), reporter);
  const std::string name = input_name(source);
  const documents::Document document = interruptible([&](const std::stop_token& stop) {
    return bytes ? documents::Document::from_bytes(std::move(*bytes), name, {}, stop)
                 : documents::Document::open(source, {}, stop);
  });
  return AttachedPdf{name, document, naming_errors(name, [&] { return pages.within(document.pages()); })};
}

std::vector<Part> parts_of(const std::vector<Attachment>& attachments, const Model& model,
                           Reporter& reporter) {
  std::vector<Part> images;
  std::int64_t page_tokens = 0;
  for (const Attachment& attachment : attachments) {
    if (const auto* pdf = std::get_if<AttachedPdf>(&attachment)) {
      add_pdf_pages(*pdf, model, page_tokens, reporter, images);
    } else if (const auto* video = std::get_if<Video>(&attachment)) {
      images.emplace_back(*video);
    } else {
      images.emplace_back(std::get<Image>(attachment));
    }
  }
  return images;
}

}  // namespace fovea::cli
