#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "documents/box.h"
#include "fovea/types/pixels.h"

namespace fovea::documents {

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
  std::string figure;              ///< a picture's part of the page, as a PNG file

  bool operator==(const Block&) const = default;
};

/// What the model took for a running header or footer.
inline bool is_furniture(const Block& block) {
  return block.kind == BlockKind::page_header || block.kind == BlockKind::page_footer;
}

/// Whether the formats for reading leave it out. The model also gives the name to text that belongs to the
/// page, so it has to be short and to lie in a margin.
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
    dropped_figure
  };

  Kind kind = Kind::loop;
  std::string message;
  std::optional<Box> box;

  bool operator==(const Concern&) const = default;
};

/// What was read from one page. It holds no timing, so reading a page again gives an equal one.
struct Page {
  int number = 1;
  Size size;       ///< in pixels, once upright
  int turn = 0;    ///< degrees clockwise that set it upright: 0, 90, 180 or 270
  float skew = 0;  ///< degrees clockwise that then straightened it
  bool is_blank = false;
  int attempts = 0;  ///< runs of the model
  std::vector<Block> blocks;
  std::vector<Concern> concerns;

  bool operator==(const Page&) const = default;
};

}  // namespace fovea::documents
