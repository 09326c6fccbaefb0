#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "documents/page.h"
#include "fovea/types/pixels.h"

namespace fovea::documents {

struct OpenOptions {
  std::string password;

  /// For the PDF renderer, which is a child process: to open the file, and for each page.
  std::chrono::seconds time_limit{60};
  std::size_t memory_limit = std::size_t{2} << 30;
};

struct RenderedPage {
  int number = 1;
  RgbImage pixels;
  std::string text_layer;         ///< may be empty
  std::vector<Concern> concerns;  ///< about what the pixels lack
};

/// A word of a PDF's own text.
struct LayerWord {
  std::string text;  ///< valid UTF-8, with its letters in reading order
  Box box;           ///< on the page as a viewer shows it
  float size = 0;    ///< of its font, in points
  std::string font;  ///< the name in the file, with any subset's prefix
  bool is_bold = false;
  bool is_italic = false;
  int turn = 0;  ///< degrees clockwise from upright: 0, 90, 180 or 270
  /// False if it leaves no ink, as when it is a scan's OCR, or is clipped, covered or white on white.
  bool is_visible = true;
};

/// A PDF, a TIFF of several pages, or a picture. Any thread may use it. Errors start with its name.
class Document {
 public:
  /// The kind is recognised by content. Fails on an empty, damaged or locked file, and on anything else.
  static std::shared_ptr<const Document> open(const std::filesystem::path& path, const OpenOptions& options,
                                              const std::stop_token& stop);
  static std::shared_ptr<const Document> from_bytes(std::string bytes, std::string name,
                                                    const OpenOptions& options, const std::stop_token& stop);
  virtual ~Document() = default;

  /// At least 1. An animation has only its first frame.
  virtual int pages() const = 0;

  /// Page `number`, from 1, as a viewer shows it. A PDF's longer side becomes `side`; a picture's at most
  /// that, or up to three times that if it is long and narrow. Its text layer is left empty.
  RenderedPage page(int number, int side, const std::stop_token& stop) const;

  /// The text that a PDF's page holds, as valid UTF-8 in the file's order. Empty if there is none to be had.
  std::string text_layer(int number, const std::stop_token& stop) const;

  /// The same text, word by word. Finding what is visible costs two renderings.
  std::vector<LayerWord> words(int number, const std::stop_token& stop) const;

 protected:
  explicit Document(std::string name) : name_(std::move(name)) {}

 private:
  // These get a page that exists, and their errors name the cause only.
  virtual RenderedPage draw(int number, int side, const std::stop_token& stop) const = 0;
  virtual std::string read_text(int /*number*/, const std::stop_token& /*stop*/) const { return {}; }
  virtual std::vector<LayerWord> read_words(int /*number*/, const std::stop_token& /*stop*/) const {
    return {};
  }

  std::string name_;
};

bool is_pdf(std::string_view bytes);
/// Whether a file that starts so is a PDF or a picture.
bool is_document(std::string_view bytes);

}  // namespace fovea::documents
