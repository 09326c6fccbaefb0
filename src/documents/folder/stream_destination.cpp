#include <utility>

#include "documents/folder/destination.h"
#include "documents/markup/text.h"
#include "fovea/documents/pdf_writer.h"

namespace fovea::documents {
namespace {

/// Writes nothing before its first page, so that a document which fails leaves no output.
class StreamedText {
 public:
  StreamedText(TextSink sink, Format format, std::string name)
      : sink_(std::move(sink)), writer_(format, std::move(name)) {}

  void add(const Page& page) {
    if (!std::exchange(has_begun_, true)) sink_(writer_.begin());
    sink_(writer_.page(page));
  }

  /// Returns whether there was any text to end.
  bool end() {
    if (has_begun_) sink_(writer_.end());
    return has_begun_;
  }

 private:
  TextSink sink_;
  Writer writer_;
  bool has_begun_ = false;
};

/// One document's part of a stream that all documents share.
class TextPart final : public DocumentOutput {
 public:
  TextPart(StreamedText& text, std::string title) : text_(text), title_(std::move(title)) {}

  void add(const Page& page) override {
    if (title_.empty()) return text_.add(page);
    Page titled = page;
    const Block title{.kind = BlockKind::title, .text = {{std::exchange(title_, {})}}};
    titled.blocks.insert(titled.blocks.begin(), title);
    text_.add(titled);
  }

  std::string finish(bool /*is_whole*/) override { return ""; }

 private:
  StreamedText& text_;
  std::string title_;  ///< until it has been written
};

class JsonLine final : public DocumentOutput {
 public:
  JsonLine(const TextSink& sink, std::string name)
      : sink_(sink),
        text_([this](std::string_view json) { put_on_line(std::string(json)); }, Format::json,
              std::move(name)) {}

  void add(const Page& page) override { text_.add(page); }

  std::string finish(bool /*is_whole*/) override {
    if (text_.end()) sink_("\n");
    return "";
  }

 private:
  void put_on_line(std::string json) const {
    std::erase(json, '\n');  // those in strings are escaped
    sink_(json);
  }

  const TextSink& sink_;
  StreamedText text_;
};

class StreamDestination final : public Destination {
 public:
  StreamDestination(TextSink sink, std::span<const JobInput> inputs, Format format)
      : sink_(std::move(sink)),
        inputs_(inputs),
        format_(format),
        text_(sink_, format, inputs.size() == 1 ? inputs[0].path.filename() : "Documents") {}

  std::unique_ptr<DocumentOutput> try_open(std::size_t input, const OpenedInput& /*opened*/) override {
    if (inputs_.size() == 1) return std::make_unique<TextPart>(text_, "");
    const std::string name = inputs_[input].path;
    if (format_ == Format::json) return std::make_unique<JsonLine>(sink_, name);
    return std::make_unique<TextPart>(text_, markup::printable(name));
  }

  void finish() override { text_.end(); }

 private:
  TextSink sink_;
  std::span<const JobInput> inputs_;
  Format format_;
  StreamedText text_;
};

class StreamedPdf final : public DocumentOutput {
 public:
  StreamedPdf(const TextSink& sink, const OpenedInput& opened) : sink_(sink), opened_(opened) {}

  void add(const Page& page) override {
    pages_.push_back(page);
    for (Block& block : pages_.back().blocks) block.figure = {};
  }

  std::string finish(bool /*is_whole*/) override {
    if (pages_.empty()) return "";
    PdfWriter writer(*opened_.document);
    for (const Page& page : pages_) writer.add(page, opened_.stop);
    writer.finish(opened_.stop);
    writer.copy_to(sink_);
    return "";
  }

 private:
  const TextSink& sink_;
  const OpenedInput& opened_;
  std::vector<Page> pages_;
};

class PdfStreamDestination final : public Destination {
 public:
  explicit PdfStreamDestination(TextSink sink) : sink_(std::move(sink)) {}

  std::unique_ptr<DocumentOutput> try_open(std::size_t /*input*/, const OpenedInput& opened) override {
    return std::make_unique<StreamedPdf>(sink_, opened);
  }

 private:
  TextSink sink_;
};

}  // namespace

std::unique_ptr<Destination> stream_destination(TextSink sink, std::span<const JobInput> inputs,
                                                Format format) {
  if (format == Format::pdf) return std::make_unique<PdfStreamDestination>(std::move(sink));
  return std::make_unique<StreamDestination>(std::move(sink), inputs, format);
}

}  // namespace fovea::documents
