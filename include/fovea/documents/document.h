#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fovea/documents/page.h"
#include "fovea/types/pixels.h"

namespace fovea::documents {

struct OpenOptions {
  std::string password;

  /// Limits on the PDF renderer's process. They apply to opening the file and to each page.
  std::chrono::seconds time_limit{60};
  std::size_t memory_limit = std::size_t{2} << 30;
};

/// A word of a PDF's text layer, or the part of one that has a font, a size and a direction of its own.
struct LayerWord {
  std::string text;  ///< valid UTF-8 in reading order, with U+FFFD for each glyph that does not decode
  Box box;           ///< on the page as a viewer shows it, from 0.8 of `size` above the baseline to 0.2 below
  float size = 0;    ///< of its font, in points
  int angle = 0;     ///< of its line, in degrees clockwise; a slanted line is not divided into words
  bool is_bold = false;
  bool is_italic = false;
  bool is_monospaced = false;
  bool is_maths = false;       ///< its font is one for formulas
  bool is_vertical = false;    ///< upright letters in a column, as Japanese may have them
  bool ends_in_space = false;  ///< the file has a space after it; many files have none at all
  /// False if it leaves no ink, as when it is a scan's OCR, or is clipped, covered or white on white.
  bool is_visible = true;
};

/// Something besides text that a PDF's page draws.
struct LayerShape {
  /// A level or upright line, a coloured rectangle, any other path, and a raster image.
  enum class Kind : std::uint8_t { rule, fill, drawing, picture };

  Kind kind = Kind::rule;
  Box box;
};

/// What a PDF's page is made of, in the file's order.
struct PageLayer {
  float width = 0;  ///< in points
  float height = 0;
  std::vector<LayerWord> words;
  std::vector<LayerShape> shapes;
};

struct RenderedPage {
  int number = 1;
  RgbImage pixels;
  std::string text_layer;          ///< drafts and checks the model's reading; may be empty
  std::vector<Concern> concerns;   ///< about content that could not be rendered
  std::optional<PageLayer> layer;  ///< if it is set, the words are taken from it
  std::string earlier_text;        ///< of the two pages before, which shows what is a running header
};

class PageSource;

/// A PDF, a multi-page TIFF or a picture. Copies share it, and any thread may use it. Its error messages
/// start with its name. PDFs are rendered by the separate program fovea-pdf, which is installed with the
/// library.
class Document {
 public:
  /// The format is recognised by content. Fails on an empty, damaged or locked file, and on any other format.
  static Document open(const std::filesystem::path& path, const OpenOptions& options = {},
                       const std::stop_token& stop = {});
  static Document from_bytes(std::string bytes, std::string name, const OpenOptions& options = {},
                             const std::stop_token& stop = {});

  /// At least 1. Only the first frame of an animation counts.
  int pages() const;

  /// Renders page `number`, counted from 1, and leaves its text layer empty. A PDF's longer side becomes
  /// `side` pixels, but a tall page is half that wide. A picture is only scaled down, to `side` or, if it is
  /// long and narrow, up to three times that.
  RenderedPage page(int number, int side, const std::stop_token& stop = {}) const;

  /// The text embedded in a PDF's page, as valid UTF-8 in the file's order. Empty if none can be extracted.
  std::string text_layer(int number, const std::stop_token& stop = {}) const;

  /// The same text word by word, and the page's shapes. It renders the page twice to find out which words are
  /// visible. A picture has none, and neither has a page from which they cannot be extracted.
  std::optional<PageLayer> layer(int number, const std::stop_token& stop = {}) const;

 private:
  friend class PdfWriter;

  Document(std::string name, std::shared_ptr<const PageSource> source)
      : name_(std::move(name)), source_(std::move(source)) {}

  std::string name_;
  std::shared_ptr<const PageSource> source_;
};

/// Whether a file that starts with these bytes is a PDF. The first 1,024 are enough.
bool is_pdf(std::string_view bytes);

/// A selection of pages, such as "1-3,7,10-".
class PageRanges {
 public:
  /// Empty text selects every page. Fails on bad syntax.
  explicit PageRanges(std::string_view text = {});

  /// The selected numbers up to `pages`, ascending and without repeats. Fails if there are none.
  std::vector<int> within(int pages) const;

 private:
  std::vector<std::pair<int, int>> ranges_;
};

}  // namespace fovea::documents
