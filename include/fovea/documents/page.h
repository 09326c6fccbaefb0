#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/types/pixels.h"

namespace fovea::documents {

/// In fractions of the upright page, from its top left corner.
struct Point {
  float x = 0;
  float y = 0;

  bool operator==(const Point&) const = default;
};

struct Box {
  Point top_left;
  Point bottom_right;

  bool operator==(const Box&) const = default;
};

/// From the bottom left, anticlockwise.
using Corners = std::array<Point, 4>;

enum class BlockKind : std::uint8_t {
  title,
  heading,
  text,
  footnote,
  page_header,
  page_footer,
  list_item,
  checkbox,
  code,
  formula,
  table,
  caption,
  picture,
};

/// A run of a block's text. It is never markup, except that maths is LaTeX.
struct Span {
  enum class Style : std::uint8_t { plain, maths, code, emphasis, strong };

  std::string text;  ///< valid UTF-8
  Style style = Style::plain;

  bool operator==(const Span&) const = default;
};

using Text = std::vector<Span>;

struct Cell {
  Text text;
  int row = 0;
  int column = 0;
  int rows = 1;
  int columns = 1;
  bool is_header = false;

  bool operator==(const Cell&) const = default;
};

inline constexpr int kDeepestLevel = 9;

/// Where a block's words came from.
enum class TextSource : std::uint8_t {
  model,
  text_layer,
  tesseract,
  both,  ///< the model's, with some changed or put back from Tesseract's
};

/// One element of a page's layout, such as a paragraph, a table or a picture.
struct Block {
  BlockKind kind = BlockKind::text;
  Text text;
  int level = 0;            ///< of a heading or a list item, from 1
  std::string label;        ///< code's language, a picture's class or an ordered item's number
  bool is_checked = false;  ///< of a checkbox
  std::vector<Cell> cells;  ///< of a table or a chart, row by row

  std::optional<Box> box;
  std::optional<Corners> corners;  ///< if the model gave them; `box` then bounds them
  float confidence = 1;            ///< the geometric mean of its text tokens' probabilities
  TextSource source = TextSource::model;
  std::string figure;           ///< a picture's part of the page, as a PNG file
  std::vector<Box> more_boxes;  ///< where a paragraph goes on, as in the next column
  bool is_unique = false;       ///< a header or a footer that the pages before do not have

  bool operator==(const Block&) const = default;
};

/// The block's text, including that of its cells, without any markup.
std::string plain_text(const Block& block);

/// Whether the block is a short header or footer in a margin, and not known to be unique. Only the JSON
/// format keeps those.
bool is_running_text(const Block& block);

/// A reason for a person to check a page.
struct Concern {
  enum class Kind : std::uint8_t {
    loop,
    cut_short,
    no_text,
    doubtful_block,
    uncovered_ink,
    text_layer,
    partly_drawn,
    missing_font,
    unread_content,
    dropped_figure,
    disagreement,
    missing_language
  };

  Kind kind = Kind::loop;
  std::string message;
  std::optional<Box> box;

  bool operator==(const Concern&) const = default;
};

/// A recognised word and its place, for a searchable PDF.
struct PlacedWord {
  std::string text;
  /// From the word's own bottom left, in fractions of the page as the file shows it, before any turn.
  Corners corners;

  bool operator==(const PlacedWord&) const = default;
};

/// What was read from one page. It holds no timings, so reading the page again gives an equal result.
struct Page {
  int number = 1;
  Size size;                     ///< in pixels, once upright
  int turn = 0;                  ///< degrees clockwise that set it upright: 0, 90, 180 or 270
  float skew = 0;                ///< degrees clockwise that then straightened it
  std::optional<Corners> paper;  ///< in fractions of a photo, if the page was cut out of it first
  bool is_blank = false;
  int attempts = 0;  ///< how many times the model read the page or a part of it
  std::vector<Block> blocks;
  std::vector<Concern> concerns;
  std::vector<PlacedWord> words;  ///< in reading order, without those that came from the text layer

  bool operator==(const Page&) const = default;
};

}  // namespace fovea::documents
