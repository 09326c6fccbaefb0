#include "pdf/writing/searchable_pdf.h"

#include <fmt/core.h>
#include <unistd.h>
#include <qpdf/QPDFExc.hh>
#include <qpdf/QPDFSystemError.hh>
#include <qpdf/QPDFWriter.hh>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <set>

#include "base/child_limits.h"
#include "pdf/unicode.h"
#include "pdf/writing/invisible_text.h"
#include "pdf/writing/old_text.h"
#include "pdf/writing/picture_page.h"
#include "pdf/writing/source_copy.h"

namespace fovea::pdf {
namespace {

/// Without encryption, the same plan gives the same bytes.
void append_to_plan_file(QPDF& pdf, QPDF& encrypted_like) {
  std::FILE* const stream = fdopen(kPlanFile, "ab");
  QPDFWriter writer(pdf, "a temporary file", stream, false);
  writer.setDecodeLevel(qpdf_dl_none);
  writer.setMinimumPDFVersion("1.4");
  writer.setExtraHeaderText(std::string(kWriterMark));
  if (encrypted_like.isEncrypted()) {
    writer.copyEncryptionParameters(encrypted_like);
  } else {
    writer.setDeterministicID(true);
  }
  writer.write();
  if (std::fflush(stream) != 0 || std::ferror(stream) != 0) throw QPDFSystemError("", errno);
  // qpdf takes a stream that does not fit in memory for a damaged one, and leaves it empty.
  for (const QPDFExc& warning : pdf.getWarnings()) {
    if (std::strstr(warning.what(), "bad_alloc") != nullptr) _exit(kOutOfMemoryStatus);
  }
}

void with_failures_for_the_user(const std::function<void()>& work) {
  try {
    work();
  } catch (const RenderFailure&) {
    throw;
  } catch (const std::bad_alloc&) {
    _exit(kOutOfMemoryStatus);
  } catch (const QPDFSystemError& error) {
    throw RenderFailure(fmt::format("cannot write a temporary file: {}", std::strerror(error.getErrno())));
  } catch (const QPDFExc& error) {
    fail_as_damaged(quotable(from_utf8(error.getMessageDetail())));
  } catch (const std::exception& error) {
    fail_as_damaged(quotable(from_utf8(error.what())));
  }
}

/// Poppler's view of it, since the words were found on poppler's rendering.
ShownPage as_shown(const Page& page) {
  const PDFRectangle& box = *page.getCropBox();
  return {{box.x1, box.y1, box.x2, box.y2}, page.getRotate()};
}

}  // namespace

void write_searchable_copy(PdfFile& file) {
  with_failures_for_the_user([&] {
    SourceCopy copy(file);
    GlyphlessFont font(copy.pdf());
    std::set<int> numbers;
    for (PlanReader plan; std::optional<PlannedPage> planned = plan.next();) {
      numbers.insert(planned->number);
      Page* drawn = file.page(planned->number);
      if (drawn == nullptr) fail_as_damaged(take_poppler_error());
      QPDFPageObjectHelper page = copy.page(planned->number);
      add_invisible_text(page, as_shown(*drawn),
                         reconcile_with_old_text(*drawn, page, std::move(planned->words)), font);
    }
    font.finish();
    copy.keep_only(numbers);
    append_to_plan_file(copy.pdf(), copy.strictest());
  });
}

void write_searchable_pictures() {
  with_failures_for_the_user([] {
    QPDF pdf;
    pdf.emptyPDF();
    GlyphlessFont font(pdf);
    for (PlanReader plan; const std::optional<PlannedPage> planned = plan.next();) {
      QPDFPageObjectHelper page(add_picture_page(pdf, *planned));
      add_invisible_text(page, {page.getMediaBox().getArrayAsRectangle()}, planned->words, font);
    }
    font.finish();
    append_to_plan_file(pdf, pdf);
  });
}

}  // namespace fovea::pdf
