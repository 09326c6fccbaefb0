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
                   std::vector<Image>& images) {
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
    documents::page_images(model, pages, [&](Image image) { images.push_back(std::move(image)); });
  } catch (const ContextExceeded& error) {
    fail("{}; choose some with --pages, lower --image-max-tokens, or read them all with fovea ocr",
         error.cause());
  }
  throw_if_stopped(watch.token());
}

}  // namespace

Attachment open_attachment(const std::string& source, const documents::PageRanges& pages,
                           Reporter& reporter) {
  const bool is_streamed = source == kStandardInput || is_http_url(source);
  if (!is_streamed && !is_pdf_file(source)) return open_image(source, reporter);
  const std::string name = input_name(source);
  std::string bytes = is_streamed ? read_streamed(source) : "";
  if (is_streamed && !documents::is_pdf(bytes))
    return with_pages_noted(Image::from_bytes(std::move(bytes), name), reporter);
  const documents::Document document = interruptible([&](const std::stop_token& stop) {
    return is_streamed ? documents::Document::from_bytes(std::move(bytes), name, {}, stop)
                       : documents::Document::open(source, {}, stop);
  });
  return AttachedPdf{name, document, naming_errors(name, [&] { return pages.within(document.pages()); })};
}

std::vector<Image> images_of(const std::vector<Attachment>& attachments, const Model& model,
                             Reporter& reporter) {
  std::vector<Image> images;
  std::int64_t page_tokens = 0;
  for (const Attachment& attachment : attachments) {
    if (const auto* pdf = std::get_if<AttachedPdf>(&attachment)) {
      add_pdf_pages(*pdf, model, page_tokens, reporter, images);
    } else {
      images.push_back(std::get<Image>(attachment));
    }
  }
  return images;
}

}  // namespace fovea::cli
