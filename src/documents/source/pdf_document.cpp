#include <array>

#include "base/error.h"
#include "documents/source/page_source.h"
#include "documents/source/renderer.h"
#include "fovea/io.h"

namespace fovea::documents {
namespace {

Concern::Kind concern_for(pdf::Flaw flaw) {
  if (flaw == pdf::Flaw::missing_font) return Concern::Kind::missing_font;
  return flaw == pdf::Flaw::unread_content ? Concern::Kind::unread_content : Concern::Kind::partly_drawn;
}

[[noreturn]] void fail_as_garbled_reply() {
  throw Error("the PDF renderer's reply makes no sense");
}

RenderedPage drawn_page(RenderReply reply, int side) {
  const Size size{reply.head.at("width"), reply.head.at("height")};
  if (size.width < 1 || size.height < 1 ||
      reply.bytes.size() != std::uint64_t{3} * size.width * size.height) {
    fail_as_garbled_reply();
  }
  RenderedPage page{.pixels = fit_within({size, std::move(reply.bytes)}, side)};
  for (const nlohmann::json& flaw : reply.head.at("flaws"))
    page.concerns.push_back({concern_for(flaw.at(0)), flaw.at(1)});
  return page;
}

std::vector<LayerWord> listed_words(const RenderReply& reply) {
  std::vector<LayerWord> words;
  for (const nlohmann::json& word : reply.head.at("words")) {
    const std::array<float, 4> box = word.at("box");
    words.push_back({.text = word.at("text"),
                     .box = {{box[0], box[1]}, {box[2], box[3]}},
                     .size = word.at("size"),
                     .font = word.at("font"),
                     .is_bold = word.at("bold"),
                     .is_italic = word.at("italic"),
                     .turn = word.at("turn"),
                     .is_visible = word.at("visible")});
  }
  return words;
}

class PdfDocument final : public PageSource {
 public:
  PdfDocument(FileDescriptor file, const OpenOptions& options, const std::stop_token& stop)
      : renderer_(std::move(file), options) {
    pages_ = ask<int>({Kind::count}, stop,
                      [](const RenderReply& reply) { return reply.head.at("pages").get<int>(); });
    if (pages_ < 1) fail_as_garbled_reply();
  }

  int pages() const override { return pages_; }

 private:
  using Kind = pdf::RenderRequest::Kind;

  RenderedPage draw(int number, int side, const std::stop_token& stop) const override {
    return ask<RenderedPage>({Kind::draw, number, side}, stop,
                             [&](RenderReply reply) { return drawn_page(std::move(reply), side); });
  }

  std::string read_text(int number, const std::stop_token& stop) const override {
    return ask<std::string>({Kind::text, number}, stop, [](const RenderReply& reply) {
      return reply.head.at("text").get<std::string>();
    });
  }

  std::vector<LayerWord> read_words(int number, const std::stop_token& stop) const override {
    return ask<std::vector<LayerWord>>({Kind::words, number}, stop, listed_words);
  }

  /// The renderer has parsed an untrusted file, so its reply is not trusted either.
  template <typename Result, typename Read>
  Result ask(const pdf::RenderRequest& request, const std::stop_token& stop, const Read& read) const {
    try {
      return read(renderer_.ask(request, stop));
    } catch (const nlohmann::json::exception&) {
      fail_as_garbled_reply();
    }
  }

  Renderer renderer_;
  int pages_ = 0;
};

}  // namespace

std::shared_ptr<const PageSource> open_pdf(FileDescriptor file, const OpenOptions& options,
                                           const std::stop_token& stop) {
  return std::make_shared<PdfDocument>(std::move(file), options, stop);
}

}  // namespace fovea::documents
