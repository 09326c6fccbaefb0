// fovea-pdf: see protocol.h.

#include <GlobalParams.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

#include "pdf/drawing.h"
#include "pdf/pdf_file.h"
#include "pdf/process_limits.h"
#include "pdf/text_layer.h"
#include "pdf/workers.h"
#include "pdf/writing/searchable_pdf.h"

namespace fovea::pdf {
namespace {

using Json = nlohmann::json;

constexpr const char* kUsage =
    "fovea-pdf renders PDFs for fovea, which starts it, and has to be of the same release.\n"
    "It is linked to poppler, and so may be passed on only under the GNU General Public License, version "
    "3.\n";

struct WorkerReply {
  Json head;
  std::vector<std::uint8_t> bytes;
};

/// A web page that was printed as one sheet would otherwise be too narrow to read.
int longer_side(Page& page, int side) {
  const double aspect = page.getCropHeight() / page.getCropWidth();
  const double height = side / 2.0 * (page.getRotate() % 180 == 90 ? 1 / aspect : aspect);
  return height > side ? static_cast<int>(std::min<double>(height, kTallestPage)) : side;
}

/// A worker draws in new memory, so much of its time would go to page faults. This leaves room for a usual
/// page on the heap, in huge pages.
void prepare_heap_for_drawing() {
#ifdef __GLIBC__
  constexpr int kHugePage = 2 << 20, kRoom = 12 * kHugePage;
  mallopt(M_MMAP_THRESHOLD, kRoom + 2 * kHugePage);
  mallopt(M_TRIM_THRESHOLD, 2 * kRoom);
  void* room = std::aligned_alloc(kHugePage, kRoom);
  if (room != nullptr) madvise(room, kRoom, MADV_HUGEPAGE);
  std::free(room);
#endif
}

WorkerReply reply_to(const RenderRequest& request, PdfFile& file) {
  if (request.kind == RenderRequest::Kind::count) return {{{"pages", file.pages()}}};
  if (request.kind == RenderRequest::Kind::write_copy) {
    write_searchable_copy(file);
    return {};
  }
  Page* page = file.page(request.page);
  if (page == nullptr) fail_as_damaged(take_poppler_error());
  // What is wrong with links and the like does not show on the page.
  page->getAnnots();
  const bool shows_fields = prepare_fields(*page);
  take_poppler_error();
  if (request.kind == RenderRequest::Kind::text) return {{{"text", page_text(*page)}}};
  prepare_heap_for_drawing();
  if (request.kind == RenderRequest::Kind::layer) return {page_layer(*page)};

  Drawing drawing = draw_page(*page, longer_side(*page, request.side));
  require_something_drawn(drawing);
  if (!shows_fields)
    drawing.flaws.emplace(Flaw::partly_drawn,
                          "a form field in Hebrew or Arabic has no stored appearance, and is drawn reversed; "
                          "save the form again in a viewer");
  if (!file.unread_content().empty() && request.page == 1)
    drawing.flaws[Flaw::unread_content] = file.unread_content();
  return {{{"width", drawing.width}, {"height", drawing.height}, {"flaws", drawing.flaws}},
          std::move(drawing.pixels)};
}

void send_reply(WorkerReply reply, int pipe) {
  exit_if_out_of_memory();
  reply.head["bytes"] = reply.bytes.size();
  std::FILE* stream = fdopen(pipe, "w");
  std::fputs((reply.head.dump() + '\n').c_str(), stream);
  std::fwrite(reply.bytes.data(), 1, reply.bytes.size(), stream);
  std::fflush(stream);
}

int run(std::span<char*> arguments) {
  if (arguments.size() < 4 || arguments[1] != kProtocolVersion) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  const long seconds = std::atol(arguments[2]);
  for (char* variable : arguments.subspan(4)) putenv(variable);
  const int socket = dup(kRequestSocket);
  end_with(socket);
  capture_messages();
  limit_memory(std::strtoull(arguments[3], nullptr, 10));
  limit_processor_time(seconds);

  listen_to_poppler();
  globalParams = std::make_unique<GlobalParams>();
  std::optional<PdfFile> file;
  std::string refusal;
  try {
    file.emplace(kDocumentFile, std::string(std::istreambuf_iterator<char>(std::cin), {}));
    // Loads fontconfig's list of fonts, which each worker would otherwise do.
    globalParams->findSystemFontFileForFamilyAndStyle("sans-serif", "");
  } catch (const RenderFailure& failure) {
    refusal = failure.what();
  }
  exit_if_out_of_memory();

  const auto prepare = [&](const RenderRequest& request) {
    limit_processor_time(seconds);
    if (file) file->page(request.page);
    take_poppler_error();
  };
  const auto answer = [&](const RenderRequest& request, int pipe) {
    capture_messages();
    limit_processor_time(seconds);
    try {
      if (request.kind == RenderRequest::Kind::write_pictures) {
        write_searchable_pictures();
        return send_reply({}, pipe);
      }
      if (!file) throw RenderFailure(refusal);
      send_reply(reply_to(request, *file), pipe);
    } catch (const RenderFailure& failure) {
      send_reply({{{"error", failure.what()}}}, pipe);
    }
  };
  serve_requests(socket, {prepare, answer});
}

}  // namespace
}  // namespace fovea::pdf

int main(int count, char** arguments) {
  return fovea::pdf::run({arguments, arguments + count});
}
